// Builds the page. Strings only ever become text nodes, so no name can become markup.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function swatch(background) {
  const node = element('span', 'swatch');
  node.style.background = background;
  return node;
}

/** Sizes a canvas's pixels to its box, and gives a cleared context that counts in CSS pixels. */
function prepareCanvas(canvas) {
  const scale = window.devicePixelRatio;
  canvas.width = Math.round(canvas.clientWidth * scale);
  canvas.height = Math.round(canvas.clientHeight * scale);
  const context = canvas.getContext('2d');
  context.scale(scale, scale);
  context.font = '11px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}

/** Shows `lines` beside the pointer, or hides the tooltip if there are none. */
function showTooltip(lines, pointer) {
  const tooltip = byId('tooltip');
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element('div', '', line)));
  const beside = (at, size, room) => Math.max(0, at + size + 20 < room ? at + 14 : at - size - 10);
  tooltip.style.left = `${beside(pointer.clientX, tooltip.offsetWidth, window.innerWidth)}px`;
  tooltip.style.top = `${beside(pointer.clientY, tooltip.offsetHeight, window.innerHeight)}px`;
}
