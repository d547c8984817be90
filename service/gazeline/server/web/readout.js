// The figures beside the picture.

import { write } from "./dom.js";

const WINDOW_MS = 2000;

let recent = [];
let blinks = 0;
let blinking = false;

export function clearReadout() {
  [recent, blinks, blinking] = [[], 0, false];
  showFaces([]);
  for (const id of ["faces", "blinks", "rate", "latency"]) write(id, "");
}

export function showFaces(faces) {
  const [face] = faces;
  const gaze = face?.gaze;
  write("faces", `${faces.length}`);
  write("gaze", gaze ? direction(gaze) : face ? "Eyes closed" : "");
  write("uncertainty", gaze ? `± ${gaze.uncertainty_deg.toFixed(1)}°` : "");
  write("distance", gaze ? `${Math.round(Math.hypot(...gaze.origin_cm))} cm` : "");
  for (const side of ["right", "left"]) {
    write(`${side}-state`, face ? (face.eyes[side].open ? "open" : "closed") : "");
  }
}

export function countBlinks(face) {
  if (face?.blink && !blinking) blinks += 1;
  blinking = Boolean(face?.blink);
  write("blinks", `${blinks}`);
}

/** Frame rate and latency, as means over the last two seconds, or the last two answers. */
export function showSpeed(sinceMs) {
  const now = performance.now();
  recent.push({ atMs: now, latencyMs: now - sinceMs });
  while (recent.length > 2 && now - recent[0].atMs > WINDOW_MS) recent.shift();
  const totalMs = recent.reduce((sum, { latencyMs }) => sum + latencyMs, 0);
  write("latency", `${Math.round(totalMs / recent.length)} ms`);
  const rate = (1000 * (recent.length - 1)) / (now - recent[0].atMs);
  write("rate", Number.isFinite(rate) ? `${rate.toFixed(rate < 10 ? 1 : 0)} fps` : "");
}

function direction({ yaw_deg: yaw, pitch_deg: pitch }) {
  const angle = (degrees, word) => `${Math.round(Math.abs(degrees))}° ${word}`;
  return `${angle(yaw, yaw < 0 ? "left" : "right")}, ${angle(pitch, pitch < 0 ? "down" : "up")}`;
}
