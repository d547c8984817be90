// Plays a routine, and pairs each face with where the dot was.

import { duration, moment } from "./routine.js";
import { isLooking } from "./samples.js";

const LAG_MS = 100; // the eyes trail a moving dot, and the screen and the camera add their delay
const LEAD_IN_MS = 600;
const SAMPLE_EVERY_MS = 60;
const LONGEST_GAP_MS = 4000;
const LONGEST_LAST_GAP_MS = 2000;

export class Recording {
  /** `{face, fractions}`, oldest first. The fractions are of the screen. */
  looks = [];
  #steps;
  #wanted;
  #reachedMs = 0;

  constructor(steps, wanted = () => true) {
    this.#steps = steps;
    this.#wanted = wanted;
  }

  /**
   * Resolves to true at the routine's end. It goes by the clock and waits for nobody: after a gap
   * without usable faces it resolves to false, and another call goes on from the last of them.
   */
  async play(overlay, session) {
    const steps = this.#steps;
    const startMs = performance.now() + LEAD_IN_MS;
    const fromMs = this.#reachedMs;
    const routineMs = (pageMs) => fromMs + Math.max(0, pageMs - startMs);
    let seenMs = startMs;
    let sampledMs = -Infinity;

    const playing = new AbortController();
    session.onUser((face, capturedMs) => {
      if (!isLooking(face) || !this.#wanted(face) || capturedMs - LAG_MS < startMs) return;
      seenMs = performance.now();
      this.#reachedMs = routineMs(capturedMs - LAG_MS);
      const { place, settled } = moment(steps, this.#reachedMs);
      if (!settled || capturedMs - sampledMs < SAMPLE_EVERY_MS) return;
      sampledMs = capturedMs;
      this.looks.push({ face, fractions: session.viewport.toScreen(overlay.clientPoint(place)) });
    }, playing.signal);

    try {
      for (;;) {
        const nowMs = await overlay.until(new Promise(requestAnimationFrame));
        if (nowMs - seenMs > LONGEST_GAP_MS) return false;
        if (routineMs(nowMs) >= duration(steps)) return nowMs - seenMs <= LONGEST_LAST_GAP_MS;
        overlay.showDot(moment(steps, routineMs(nowMs)));
      }
    } finally {
      playing.abort();
    }
  }
}
