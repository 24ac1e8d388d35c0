// Unpacks the tables of packing.hpp into typed arrays, and searches them.

const NUMBER = {
  scale: 1,
  sums: false
};
const NUMBER_STEP = {
  scale: 1,
  sums: true
};
const TIME = {
  scale: 1e3,
  sums: false
};
const TIME_STEP = {
  scale: 1e3,
  sums: true
};

/** `columns` maps each column's name, in order, to one of the kinds above. */
function unpack({count, bytes}, columns) {
  const text = atob(bytes);
  const kinds = Object.values(columns);
  const arrays = kinds.map(() => new Float64Array(count));
  const totals = new Float64Array(kinds.length);
  for (let row = 0, at = 0; row < count; row++) {
    for (let column = 0; column < kinds.length; column++) {
      let bits = 0;
      for (let weight = 1, byte = 128; byte >= 128; weight *= 128) {
        byte = text.charCodeAt(at++);
        bits += (byte & 127) * weight;
      }
      const value = bits & 1 ? -(bits + 1) / 2 : bits / 2;
      totals[column] = kinds[column].sums ? totals[column] + value : value;
      arrays[column][row] = totals[column] / kinds[column].scale;
    }
  }
  return {count, ...Object.fromEntries(Object.keys(columns).map((name, i) => [name, arrays[i]]))};
}

/** The index of the first element above `value`, in a rising array. */
function firstAbove(sorted, value, low = 0, high = sorted.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > value)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

/** Adds the sums that let bars, in order of `start`, be drawn without visiting each one. */
function indexBars(bars) {
  bars.reach = new Float64Array(bars.count);
  bars.lengthBefore = new Float64Array(bars.count + 1);
  for (let i = 0, reach = 0; i < bars.count; i++) {
    bars.reach[i] = reach = Math.max(reach, bars.start[i] + bars.length[i]);
    bars.lengthBefore[i + 1] = bars.lengthBefore[i] + bars.length[i];
  }
  return bars;
}

/** Some of the bars of several tables, in order. Each remembers its `table` and its `index`. */
function selectBars(tables, isWanted) {
  const [tableOf, indexOf, startOf] = [[], [], []];
  tables.forEach((bars, table) => {
    for (let i = 0; i < bars.count; i++) {
      if (!isWanted(bars, i)) continue;
      tableOf.push(table);
      indexOf.push(i);
      startOf.push(bars.start[i]);
    }
  });
  const order = startOf.map((_, i) => i);
  if (tables.length > 1) order.sort((a, b) => startOf[a] - startOf[b]);
  const column = (valueOf) => new Float64Array(order.length).map((_, i) => valueOf(order[i]));
  return indexBars({
    count: order.length,
    table: column((i) => tableOf[i]),
    index: column((i) => indexOf[i]),
    start: column((i) => startOf[i]),
    length: column((i) => tables[tableOf[i]].length[indexOf[i]]),
  });
}
