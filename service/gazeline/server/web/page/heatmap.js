// Where the gaze has dwelt, as a coarse grid that the browser scales up.

const CELLS = 160;
const SIGMA_CELLS = 5;
const REACH_CELLS = 4.5 * SIGMA_CELLS;
const RAMP = [
  [60, 70, 200, 0],
  [50, 140, 230, 150],
  [70, 210, 170, 190],
  [250, 210, 70, 215],
  [245, 85, 60, 230],
];

export class HeatMap {
  #canvas;
  #heat;

  constructor(canvas, aspect) {
    canvas.width = Math.round(CELLS * Math.min(1, aspect));
    canvas.height = Math.round(CELLS / Math.max(1, aspect));
    this.#canvas = canvas;
    this.#heat = new Float32Array(canvas.width * canvas.height);
  }

  /** `x` and `y` are fractions of the map. */
  add(x, y, weight) {
    const { width, height } = this.#canvas;
    for (const row of cellsNear(y * height, height)) {
      for (const column of cellsNear(x * width, width)) {
        const distance = Math.hypot(column + 0.5 - x * width, row + 0.5 - y * height) / SIGMA_CELLS;
        this.#heat[row * width + column] += weight * Math.exp(-(distance ** 2) / 2);
      }
    }
  }

  paint() {
    const image = new ImageData(this.#canvas.width, this.#canvas.height);
    const most = this.#heat.reduce((a, b) => Math.max(a, b), Number.MIN_VALUE);
    this.#heat.forEach((heat, cell) => {
      if (heat) image.data.set(colour(Math.sqrt(heat / most)), 4 * cell);
    });
    this.#canvas.getContext("2d").putImageData(image, 0, 0);
  }
}

function* cellsNear(centre, count) {
  const end = Math.min(count, centre + REACH_CELLS);
  for (let cell = Math.max(0, Math.floor(centre - REACH_CELLS)); cell < end; cell++) yield cell;
}

function colour(share) {
  const place = share * (RAMP.length - 1);
  const step = Math.min(Math.floor(place), RAMP.length - 2);
  return RAMP[step].map((from, channel) => from + (RAMP[step + 1][channel] - from) * (place - step));
}
