// Actual against predicted times, on logarithmic axes.

function forEachCompared(model, visit) {
  for (const track of model.taskTracks) {
    const {count, flags, predicted, head, length} = track.bars;
    for (let i = 0; i < count; i++) {
      if (flags[i] & COMPARED && predicted[i] > 0 && length[i] > 0)
        visit(predicted[i], head[i] + length[i], track, i);
    }
  }
}

function drawScatterFrame(context, {low, high, left, bottom, side, offsetOf}) {
  const stride = Math.ceil((high - low) / 5);
  context.fillStyle = MUTED;
  context.strokeStyle = RULE;
  for (let power = low; power <= high; power += stride) {
    const offset = Math.round(offsetOf(10 ** power)) + 0.5;
    const label = formatMoment(10 ** power, 10 ** power);
    context.strokeRect(left + offset, bottom - side, 0, side);
    context.strokeRect(left, bottom - offset, side, 0);
    context.textAlign = 'center';
    context.fillText(label, left + offset, bottom + 11);
    context.textAlign = 'right';
    context.fillText(label, left - 5, bottom - offset);
  }
  context.fillText('faster than predicted', left + side - 5, bottom - 10);
  context.textAlign = 'left';
  context.fillText('slower than predicted', left + 5, bottom - side + 10);
  context.fillStyle = INK;
  context.fillText('Actual', 0, bottom - side - 15);
  context.textAlign = 'center';
  context.fillText('Predicted', left + side / 2, bottom + 27);
  context.strokeStyle = MUTED;
  context.beginPath();
  context.moveTo(left, bottom);
  context.lineTo(left + side, bottom - side);
  context.stroke();
}

function showScatter(model) {
  const canvas = byId('scatter');
  let [least, most] = [Infinity, 0];
  forEachCompared(model, (predicted, actual) => {
    least = Math.min(least, predicted, actual);
    most = Math.max(most, predicted, actual);
  });
  canvas.hidden = most === 0;
  if (canvas.hidden) return;

  const low = Math.floor(Math.log10(least));
  const high = Math.max(low + 1, Math.ceil(Math.log10(most)));
  const [left, bottom, side] = [50, canvas.clientWidth - 42, canvas.clientWidth - 72];
  const offsetOf = (us) => ((Math.log10(us) - low) / (high - low)) * side;
  const context = prepareCanvas(canvas);
  drawScatterFrame(context, {low, high, left, bottom, side, offsetOf});

  // One dot stands for all the tasks in its cell, so a million cost no more to draw than a few.
  const CELL = 2;
  const dots = new Map();
  forEachCompared(model, (predicted, actual, track, i) => {
    const [x, y] = [left + offsetOf(predicted), bottom - offsetOf(actual)];
    const cell = Math.round(x / CELL) * 4096 + Math.round(y / CELL);
    if (!dots.has(cell)) dots.set(cell, {x, y, track, i});
  });
  context.globalAlpha = 0.8;
  for (const {x, y, track, i} of dots.values()) {
    context.fillStyle = shapeColour(model, track.bars.shape[i]);
    context.beginPath();
    context.arc(x, y, 2.5, 0, 2 * Math.PI);
    context.fill();
  }

  canvas.addEventListener('pointermove', (event) => {
    let [nearest, reach] = [null, 8];
    for (const dot of dots.values()) {
      const distance = Math.hypot(dot.x - event.offsetX, dot.y - event.offsetY);
      if (distance < reach) [nearest, reach] = [dot, distance];
    }
    showTooltip(nearest && describeTask(model, nearest.track, nearest.i), event);
  });
  canvas.addEventListener('pointerleave', () => showTooltip(null));
}
