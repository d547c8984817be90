// The dot that follows the eyes, and its heat map.

import { style } from "../lib/elements.js";
import { $, write } from "./dom.js";
import { HeatMap } from "./heatmap.js";

const LONGEST_DWELL_MS = 200;

let heatMap;

/** Fills the window until it is closed. Clicks in it teach the calibration. */
export function follow(gaze) {
  let lastMs = 0;
  const showTrouble = () => {
    write("follow-notice", gaze.refusal?.message ?? gaze.status.message);
    $("dot").classList.toggle("lost", !gaze.status.tracking || !gaze.calibrated);
    if (gaze.signal.aborted || !gaze.exportCalibration()) $("following").close();
  };
  const undo = [
    gaze.learnFromClicks(),
    gaze.onStatus(showTrouble),
    gaze.onCalibration(showTrouble),
    gaze.onPoint(({ x, y, inside, held, timeMs }) => {
      const [across, down] = [x / innerWidth, y / innerHeight];
      style($("dot"), { x: clamp(across), y: clamp(down) });
      $("dot").hidden = false;
      $("dot").classList.toggle("unsure", held || !inside);
      heatMap.add(across, down, Math.min(timeMs - lastMs, LONGEST_DWELL_MS));
      lastMs = timeMs;
      if (!$("heat").hidden) heatMap.paint();
    }),
  ];
  $("following").onclose = () => undo.forEach((each) => each());
  $("dot").hidden = true;
  clearHeat();
  $("following").showModal();
  showTrouble();
}

const clamp = (fraction) => Math.min(Math.max(fraction, 0), 1);

function clearHeat() {
  heatMap = new HeatMap($("heat"), innerWidth / innerHeight);
}

$("close").onclick = () => $("following").close();
$("clear-heat").onclick = clearHeat;
$("show-heat").onclick = () => {
  const show = $("heat").hidden;
  $("heat").hidden = $("clear-heat").hidden = !show;
  $("show-heat").setAttribute("aria-pressed", show);
  heatMap.paint();
};
