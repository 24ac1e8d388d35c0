// The page's colours. Red is kept for the critical path.

const INK = '#1b2330';
const MUTED = '#5c6675';
const RULE = '#dde1e7';
const WASH = '#f3f5f8';
const CRITICAL = '#d0182f';
const HOST_ONLY = '#f4ecd8';
const WAIT = '#c3c9d3';
const CURVE = '#8fa6c0';
const LONG_CALL = '#e9a8cf';
/** Pinned, pageable and peer. */
const LINK_COLOURS = ['#64748b', '#7a4b12', '#0b5f63'];

const CODELET_COLOURS = [
  '#5b9bd5',
  '#f2a541',
  '#62b87a',
  '#a98bdc',
  '#4cc3c9',
  '#e3cf4f',
  '#ee9bb5',
  '#b58c6a',
  '#a9cf6b',
  '#8592e8',
  '#f5c19a',
  '#9ccbee',
];
const OTHER_CODELETS = '#a7adb7';

/** Codelets are numbered by their work, so the ones that matter have colours of their own. */
const codeletColour = (codelet) => CODELET_COLOURS[codelet] ?? OTHER_CODELETS;
const shapeColour = (model, shape) => codeletColour(model.shapes[shape].codelet);
