// Numbers for people, in the same forms as the verdict's. Times are microseconds.

function timeUnit(us) {
  if (us < 1e3) return {name: 'us', us: 1};
  return us < 1e6 ? {name: 'ms', us: 1e3} : {name: 's', us: 1e6};
}

function formatTime(us) {
  const unit = timeUnit(us);
  const value = us / unit.us;
  return `${value.toFixed((value < 10) + (value < 100))} ${unit.name}`;
}

/** A moment in the unit that suits `scale`, with enough digits to tell steps of `step` apart. */
function formatMoment(us, step, scale = us) {
  const unit = timeUnit(scale);
  const digits = Math.min(9, Math.max(0, Math.ceil(-Math.log10(step / unit.us) - 1e-9)));
  return `${(us / unit.us).toFixed(digits)} ${unit.name}`;
}

function formatBytes(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  const power = Math.floor(Math.log2(bytes) / 10);
  return `${(bytes / 1024 ** power).toFixed(1)} ${'KMGTPE'[power - 1]}iB`;
}

const formatCount = (count) => count.toLocaleString('en-US');
const formatShare = (part, whole) => `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`;
