// The camera as a source: its stream, and what each answer changes.

import { calibrationString, takeFace } from "./calibration.js";
import { $ } from "./dom.js";
import { draw, erase } from "./drawing.js";
import { notify } from "./notices.js";
import { report } from "./problems.js";
import { clearReadout, countBlinks, showFaces, showSpeed } from "./readout.js";
import { secrets } from "./storage.js";
import { GazeStream } from "./stream.js";

const MOST_FACES = 4;
const PATIENCE_MS = 600;
const FULL = 1013;

export function startStream(options) {
  let gazeSeenMs = performance.now();

  return new GazeStream($("video"), {
    key: secrets.get("key"),
    options: { ...options, max_faces: MOST_FACES, calibration: calibrationString() },
    onError: report,
    onState: showState,
    onAnswer(answer, { picture, capturedMs }) {
      const [face] = answer.faces;
      if (face?.gaze) gazeSeenMs = capturedMs;
      notify("service");
      notify("face", capturedMs - gazeSeenMs > PATIENCE_MS ? whyNoGaze(face) : "");
      draw(picture, answer);
      showFaces(answer.faces);
      countBlinks(face);
      showSpeed(capturedMs);
      takeFace(face, capturedMs);
    },
  });
}

function showState(state, closeCode) {
  notify("connection", state === "lost" ? whyLost(closeCode) : "");
  if (state === "live") return;
  erase();
  clearReadout();
}

function whyLost(closeCode) {
  return closeCode === FULL
    ? "The service has no room for another camera. Waiting for a place…"
    : "The connection to the service is lost. Reconnecting…";
}

function whyNoGaze(face) {
  return face
    ? "The eyes are closed or hidden."
    : "No face in view. Sit in front of the camera, with light on your face.";
}
