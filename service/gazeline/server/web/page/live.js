// The camera as a source: what each answer changes.

import { draw, erase } from "./drawing.js";
import { notify } from "./notices.js";
import { clearReadout, countBlinks, showFaces, showSpeed } from "./readout.js";

export function showLive(gaze) {
  gaze.onAnswer((answer, { user, picture, capturedMs }) => {
    draw(picture, answer, user);
    showFaces(answer.faces, user);
    countBlinks(user);
    showSpeed(performance.now() - capturedMs);
  });
  const showStatus = ({ message, answering }) => {
    if (gaze.signal.aborted) return;
    notify("action");
    notify("status", message);
    if (answering) return;
    erase();
    clearReadout();
  };
  gaze.onStatus(showStatus);
  showStatus(gaze.status);
}
