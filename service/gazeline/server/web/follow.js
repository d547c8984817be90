// The dot that follows the eyes, and its heat map.

import { $, style } from "./dom.js";
import { HeatMap } from "./heatmap.js";
import { notify } from "./notices.js";

const LONGEST_DWELL_MS = 200;
const OTHER_SHAPE = "The screen has another shape than when you calibrated, so the dot may be off.";

let screenPx;
let heatMap;
let lastMs = 0;

export function startFollowing(calibratedPx) {
  screenPx = calibratedPx;
  $("dot").hidden = true;
  clearHeat();
}

/** Without a point, or with one beyond the screen, the dot fades where it is or at the edge. */
export function follow(face, capturedMs) {
  const [width, height] = screenPx;
  const point = face?.calibrated ? face.screen : null;
  const dwellMs = Math.min(capturedMs - lastMs, LONGEST_DWELL_MS);
  lastMs = capturedMs;
  notify("screen", Math.abs((innerWidth * height) / (innerHeight * width) - 1) > 0.05 ? OTHER_SHAPE : "");
  $("dot").classList.toggle("unsure", !point?.inside);
  if (!point) return;
  const [x, y] = [point.x_px / width, point.y_px / height];
  style($("dot"), { x: clamp(x), y: clamp(y) });
  $("dot").hidden = false;
  heatMap.add(x, y, dwellMs);
  if (!$("heat").hidden) heatMap.paint();
}

const clamp = (fraction) => Math.min(Math.max(fraction, 0), 1);

function clearHeat() {
  heatMap = new HeatMap($("heat"), screenPx[0] / screenPx[1]);
}

$("clear-heat").onclick = clearHeat;
$("show-heat").onclick = () => {
  const show = $("heat").hidden;
  $("heat").hidden = $("clear-heat").hidden = !show;
  $("show-heat").setAttribute("aria-pressed", show);
  heatMap.paint();
};
