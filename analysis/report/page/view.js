/** The stretch of the run that the timeline shows, and where on the canvas it lies. */
class View {
  constructor(runUs, onChange) {
    this.runUs = Math.max(runUs, 0.001);
    this.onChange = onChange;
    this.start = 0;
    this.length = this.runUs;
    this.left = 0;
    this.width = 1;
  }

  get end() {
    return this.start + this.length;
  }
  get isWhole() {
    return this.length === this.runUs;
  }
  get usPerPixel() {
    return this.length / this.width;
  }

  xOf(us) {
    return this.left + (us - this.start) / this.usPerPixel;
  }
  timeAt(x) {
    return this.start + (x - this.left) * this.usPerPixel;
  }

  allowed(length) {
    const shortest = Math.max(0.1, this.runUs * 1e-10);
    return Math.min(this.runUs, Math.max(shortest, length));
  }

  show(start, length) {
    this.length = this.allowed(length);
    this.start = Math.min(this.runUs - this.length, Math.max(0, start));
    this.onChange();
  }

  showWhole() {
    this.show(0, this.runUs);
  }
  pan(pixels) {
    this.show(this.start + pixels * this.usPerPixel, this.length);
  }

  /** Keeps the moment under `x` in place. */
  zoom(factor, x = this.left + this.width / 2) {
    const share = Math.min(1, Math.max(0, (x - this.left) / this.width));
    const length = this.allowed(this.length / factor);
    this.show(this.start + share * (this.length - length), length);
  }

  /**
   * Calls `paint(i, x, width, cover)` a few times at most for each column of pixels. Bars under a
   * pixel wide are merged: `cover` is the share of the column that they fill, and `i` is one of
   * them, chosen in proportion to length.
   */
  forEachVisible({count, start, length, reach, lengthBefore}, paint) {
    const pixelUs = this.usPerPixel;
    for (let i = firstAbove(reach, this.start - pixelUs); i < count && start[i] <= this.end;) {
      const x = this.xOf(start[i]);
      if (length[i] >= pixelUs) {
        const from = Math.max(this.left - 2, x);
        const to = Math.min(this.left + this.width + 2, this.xOf(start[i] + length[i]));
        if (to > from) paint(i, from, to - from, 1);
        i++;
        continue;
      }
      const column = Math.floor(x);
      let next = firstAbove(start, this.timeAt(column + 1), i + 1);
      if (length[next - 1] >= pixelUs) next--;
      const filled = lengthBefore[next] - lengthBefore[i];
      const middle = firstAbove(lengthBefore, lengthBefore[i] + filled / 2, i + 1, next) - 1;
      paint(middle, column, 1, Math.min(1, filled / pixelUs));
      i = next;
    }
  }

  /** The bar under `x`, or else the nearest within a few pixels, or else -1. */
  barAt({count, start, reach}, x) {
    const time = this.timeAt(x);
    const after = firstAbove(reach, time);
    const toNext = after < count ? start[after] - time : Infinity;
    const toPrevious = after > 0 ? time - reach[after - 1] : Infinity;
    if (Math.min(toNext, toPrevious) > 3 * this.usPerPixel) return -1;
    return toNext <= toPrevious ? after : after - 1;
  }
}
