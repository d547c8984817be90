// Shows nine dots in turn, and gathers the faces that looked at each.

import { $, style, write } from "./dom.js";

/**
 * In fractions of the screen. At the last four the head turns, which shows the fit how much of a
 * turn the model takes for gaze. The fit reads the head's pose itself, so nobody has to turn.
 */
const DOTS = [
  [0.5, 0.5], [0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9],
  [0.1, 0.5, "Turn your head left"], [0.5, 0.1, "Lift your chin"],
  [0.9, 0.5, "Turn your head right"], [0.5, 0.9, "Lower your chin"],
];
const FACES_PER_DOT = 12;
const SETTLE_MS = 900;
const READING_MS = 1800;

/** A dot waits for its faces, however long they take: a blink or a slow service loses nothing. */
export class Dots {
  #samples = [];
  #settledMs;

  constructor() {
    this.#show();
  }

  get done() {
    return this.#samples.length === DOTS.length * FACES_PER_DOT;
  }

  add(face, capturedMs) {
    if (capturedMs > this.#settledMs - SETTLE_MS) write("turn", ""); // words would draw the eyes
    if (!face?.raw || capturedMs < this.#settledMs) return;
    this.#samples.push({ raw: face.raw, dot: DOTS[this.#index] });
    if (!this.done) this.#show();
  }

  /** The body of `POST /calibration`, for a screen of this size. */
  request([width, height]) {
    const samples = this.#samples.map(({ raw, dot: [x, y] }) => ({
      face: { raw },
      target: { x_px: x * width, y_px: y * height },
    }));
    return { samples, screen_px: [width, height] };
  }

  get #index() {
    return Math.floor(this.#samples.length / FACES_PER_DOT);
  }

  #show() {
    const taken = this.#samples.length % FACES_PER_DOT;
    const [x, y, turn] = DOTS[this.#index];
    if (taken === 0) {
      this.#settledMs = performance.now() + (turn ? READING_MS : 0) + SETTLE_MS;
      style($("turn"), { x, y, side: y < 0.5 ? 1 : -1 });
      write("turn", turn ?? "");
    }
    style($("target"), { x, y, taken: taken / (FACES_PER_DOT - 1) });
    write("progress", `Dot ${this.#index + 1} of ${DOTS.length}`);
  }
}
