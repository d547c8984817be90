// Learns from clicks: people look at what they click.

import { isLooking } from "./samples.js";

const OLDEST_FACE_MS = 400;
const LONGEST_DRAG_PX = 12;
const MOST_WAITING = 50;
const RETRY_MS = 3000;

/**
 * `sample(face, [clientX, clientY])` gives a sample or null, and `add(samples)` sends some.
 * Keys, screen readers and scripts, dwell among them, click without aiming, and teach nothing.
 */
export function watchClicks({ onUser, sample, add }, signal) {
  let recent = [];
  let press = null;
  let waiting = [];
  let sending = false;

  onUser((face, capturedMs) => {
    recent = [...recent.slice(-30), { face, capturedMs }];
  }, signal);

  const listen = (type, handle) => addEventListener(type, handle, { capture: true, signal });
  listen("pointerdown", (event) => {
    press = event.isTrusted && event.width > 0 ? event : null;
  });
  listen("click", (click) => {
    const aimed = press;
    press = null;
    if (!aimed || !click.isTrusted || click.detail !== 1) return;
    if (Math.hypot(click.clientX - aimed.clientX, click.clientY - aimed.clientY) > LONGEST_DRAG_PX) return;
    // The eyes often leave for the next thing as the button goes down, so later frames are no use.
    const before = recent.findLast(({ capturedMs }) => capturedMs <= aimed.timeStamp);
    if (!isLooking(before?.face) || aimed.timeStamp - before.capturedMs > OLDEST_FACE_MS) return;
    const taken = sample(before.face, [aimed.clientX, aimed.clientY]);
    if (!taken) return;
    waiting = [...waiting, taken].slice(-MOST_WAITING);
    if (!sending) send();
  });

  /** One request at a time, since each builds on the last. Samples outlast an outage. */
  async function send() {
    sending = true;
    while (waiting.length && !signal.aborted) {
      const batch = waiting.splice(0);
      try {
        await add(batch);
      } catch (error) {
        if (!error.passing) {
          console.warn("gazeline could not learn from a click:", error.detail ?? error);
          continue;
        }
        waiting.unshift(...batch);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    sending = false;
  }
}
