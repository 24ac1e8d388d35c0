// The verdict, the bounds and the split of each device's time.

function showVerdict({figures: {verdict}, path, program, setup, notice}) {
  document.title = `Yoke report: ${path}`;
  byId('source').textContent = program ? `${program}, traced in ${path}` : path;
  byId('setup').textContent = setup;
  byId('notice').textContent = notice;
  byId('notice').hidden = !notice;
  byId('headline').textContent = verdict.headline;
  byId('findings').textContent = verdict.findings.join(' ');
  byId('advice-heading').hidden = verdict.advice.length === 0;
  for (const {text, command} of verdict.advice) {
    byId('advice').append(
        element('li', '', text, ' ', command ? element('code', '', command) : ''));
  }
}

function barPart(us, whole, colour) {
  const part = element('span');
  part.style.width = `${whole > 0 ? (100 * us) / whole : 0}%`;
  part.style.background = colour;
  return part;
}

/** Where there are host-only stretches, the bounds are drawn against the time in phases. */
function showBounds({figures}) {
  const MOST_LINKS = 4;
  const phasesUs = figures.run_us - figures.host_only_us;
  const add = (name, detail, us, parts, share = formatShare(us, phasesUs)) => byId('bounds').append(
      element('span', '', name, ' ', element('small', '', detail)),
      element('span', 'bar', ...parts),
      element('span', 'number', formatTime(us)),
      element('small', 'number', share),
  );
  const addBound = (name, detail, us, colour) =>
      add(name, detail, us, [barPart(us, phasesUs, colour)]);

  if (figures.host_only_us > 0) {
    const parts = [
      barPart(phasesUs, figures.run_us, INK),
      barPart(figures.host_only_us, figures.run_us, HOST_ONLY)
    ];
    const detail = `${formatShare(figures.host_only_us, figures.run_us)} host only`;
    add('Run', detail, figures.run_us, parts, '');
    addBound(
        figures.phases === 1 ? 'Its phase' : `Its ${figures.phases} phases`, '', phasesUs, INK);
  } else {
    addBound('Run', '', figures.run_us, INK);
  }
  addBound('Critical path', '', figures.critical_path_us, CRITICAL);
  addBound('Total work', 'shared out', figures.work_bound_us, CODELET_COLOURS[0]);
  const links = [...figures.links].sort((a, b) => b.busy_us - a.busy_us);
  for (const link of links.slice(0, MOST_LINKS)) {
    const name = `${link.direction === 'upload' ? 'To' : 'From'} ${link.device}`;
    addBound(name, formatBytes(link.total_bytes), link.busy_us, LINK_COLOURS[0]);
  }
  const rest = links.slice(MOST_LINKS);
  if (rest.length > 0) {
    addBound('Other links', 'at most', rest[0].busy_us, LINK_COLOURS[0]);
  }
}

const SPENT = [
  ['busy_us', 'Busy', '#7cc48f', 'Running a task. A GPU is busy while any of its kernels runs.'],
  [
    'dependencies_us', 'Waiting for dependencies', '#f0a39b',
    'The tasks that it could run had unfinished predecessors.'
  ],
  [
    'data_us', 'Waiting for data', '#8fb8e3', 'Its next task was ready, and copies were in the way.'
  ],
  [
    'submitter_us', 'Waiting for the submitter', '#efd489',
    'Tasks that could have run had not been submitted.'
  ],
  [
    'kept_us', 'Kept for another device', '#c3afe8',
    'Tasks that it could run were ready, and the policy sent them elsewhere.'
  ],
  ['unsuited_us', 'No task for it', '#d5d9e0', 'None of the tasks in flight could run on it.'],
  [
    'overhead_us', 'Overhead', '#d9a877',
    'Its next task was ready with its data, and had not started.'
  ],
  [
    'cuda_bodies_us', 'Host code in CUDA bodies', LONG_CALL,
    'A CUDA body was in a long call, such as one-time set-up.'
  ],
];

function showIdleTime({figures: {devices, run_us: runUs}}) {
  const SMALLEST_LABELLED = 0.06;
  const nameOf = ({name, workers}) => (workers > 1 ? `${name} (mean of ${workers})` : name);
  for (const device of devices) {
    const parts = SPENT.filter(([key]) => device[key] > 0).map(([key, name, colour]) => {
      const part = barPart(device[key], runUs, colour);
      part.title = `${name}: ${formatTime(device[key])}`;
      if (device[key] >= SMALLEST_LABELLED * runUs) part.append(formatShare(device[key], runUs));
      return part;
    });
    byId('idle-bars').append(element('span', '', nameOf(device)), element('span', 'bar', ...parts));
  }

  const heads = devices.map((device) => element('th', 'number', device.name));
  byId('idle-table').append(element('tr', '', element('th'), ...heads, element('th')));
  const ALWAYS_LISTED = 4;
  SPENT.forEach(([key, name, colour, meaning], i) => {
    if (i >= ALWAYS_LISTED && devices.every((device) => device[key] === 0)) return;
    const cells = devices.map(
        (device) => element('td', 'number', device[key] > 0 ? formatTime(device[key]) : '0'));
    byId('idle-table')
        .append(
            element(
                'tr', '', element('td', '', swatch(colour), name), ...cells,
                element('td', 'meaning', meaning)),
        );
  });
}
