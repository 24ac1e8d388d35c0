// The legend, and the table of each codelet's times by shape and device.

function showLegend(model) {
  const add = (colour, name) => byId('legend').append(element('li', '', swatch(colour), name));
  model.codelets.slice(0, CODELET_COLOURS.length).forEach((name, i) => add(codeletColour(i), name));
  const others = model.codelets.length - CODELET_COLOURS.length;
  if (others > 0) {
    add(OTHER_CODELETS, others === 1 ? model.codelets.at(-1) : `${others} other codelets`);
  }
  add(`linear-gradient(transparent 60%, ${CRITICAL} 60%)`, 'on the critical path');
  const copies = model.tracks.filter((track) => track.kind === 'copies');
  model.linkNames.forEach((name, link) => {
    if (copies.some(({bars}) => bars.link.includes(link))) add(LINK_COLOURS[link], `${name} copy`);
  });
  if (model.hostOnly.count > 0) add(HOST_ONLY, 'host only');
}

function comparisonNote({figures, replayed}) {
  if (replayed) return 'A replay has no measured times to compare.';
  if (figures.codelets.every((row) => row.compared_tasks === 0)) {
    return 'No task both had a prediction and ran alone, so there is nothing to compare.';
  }
  return 'Predictions are for a task that has its device to itself, so kernels that ' +
      'overlapped others are not compared. Times and errors are medians over the compared tasks.';
}

function showCodeletTable(model) {
  const FIRST_ROWS = 14;
  const MORE_ROWS = 200;
  const rows = model.figures.codelets;
  const number = (value, format) =>
      element('td', 'number', value === null ? '\u2013' : format(value));
  const rowElement = (row, shape) => element(
      'tr', '',
      element('td', 'wraps', swatch(shapeColour(model, shape)), codeletName(model, shape)),
      element('td', 'wraps', model.shapes[shape].operands), element('td', '', row.device),
      number(row.tasks, formatCount), number(row.work_us, formatTime),
      number(row.compared_tasks, formatCount), number(row.predicted_us, formatTime),
      number(row.actual_us, formatTime),
      number(row.error_percent, (error) => formatShare(error, 100)));

  const table = byId('codelet-table');
  table.append(element(
      'tr', '', ...['Codelet', 'Operands', 'Device'].map((name) => element('th', '', name)),
      ...['Tasks', 'Work', 'Compared', 'Predicted', 'Actual', 'Error'].map(
          (name) => element('th', 'number', name))));
  let shown = 0;
  const showMore = (count) => {
    for (const last = Math.min(rows.length, shown + count); shown < last; shown++) {
      table.append(rowElement(rows[shown], model.rowShapes[shown]));
    }
    byId('more-rows').hidden = shown === rows.length;
    byId('more-rows').textContent = `Show more (${formatCount(rows.length - shown)} left)`;
  };
  showMore(FIRST_ROWS);
  byId('more-rows').addEventListener('click', () => showMore(MORE_ROWS));
  byId('comparison-note').textContent = comparisonNote(model);
}
