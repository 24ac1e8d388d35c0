// Connects the wheel, the pointer, the buttons and the keys to the timeline.

function followPointer(timeline) {
  const {canvas, view} = timeline;
  let dragX = null;
  canvas.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    dragX = event.clientX;
    canvas.setPointerCapture(event.pointerId);
    showTooltip(timeline.describe(event.offsetX, event.offsetY), event);
  });
  canvas.addEventListener('lostpointercapture', () => (dragX = null));
  canvas.addEventListener('pointermove', (event) => {
    showTooltip(dragX === null && timeline.describe(event.offsetX, event.offsetY), event);
    if (dragX === null) return;
    view.pan(dragX - event.clientX);
    dragX = event.clientX;
  });
  canvas.addEventListener('pointerleave', () => showTooltip(null));
  canvas.addEventListener('dblclick', (event) => view.zoom(4, event.offsetX));

  const onWheel = (event) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [across, down] = [event.deltaX * pixels, event.deltaY * pixels];
    showTooltip(null);
    // Over the names, or with nothing left to zoom out to, the wheel scrolls the page.
    if (event.offsetX < view.left || (view.isWhole && down > 0)) return;
    event.preventDefault();
    if (Math.abs(across) > Math.abs(down))
      view.pan(across);
    else
      view.zoom(2 ** (-down / 200), event.offsetX);
  };
  canvas.addEventListener('wheel', onWheel, {passive: false});
}

function followControls(model, timeline) {
  const {view} = timeline;
  const commands = [
    {button: 'zoom-in', keys: ['+', '='], run: () => view.zoom(2)},
    {button: 'zoom-out', keys: ['-'], run: () => view.zoom(1 / 2)},
    {button: 'zoom-all', keys: ['0'], run: () => view.showWhole()},
    {button: 'next-phase', keys: ['n'], run: () => timeline.showNextPhase()},
    {keys: ['ArrowLeft'], run: () => view.pan(-view.width / 5)},
    {keys: ['ArrowRight'], run: () => view.pan(view.width / 5)},
  ];
  for (const {button, run} of commands)
    if (button) byId(button).addEventListener('click', run);
  document.addEventListener('keydown', (event) => {
    const command = commands.find(({keys}) => keys.includes(event.key));
    if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    showTooltip(null);
    command.run();
  });
  byId('next-phase').hidden = model.hostOnly.count === 0;
  byId('only-critical').addEventListener('change', () => timeline.invalidate());
}
