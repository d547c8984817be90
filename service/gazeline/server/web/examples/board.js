// A 3×3 board that speaks the tile on which the eyes rest. To use it elsewhere, copy its three
// files and import the module by its full address.

import { Gazeline } from "../gazeline.js";

const $ = (id) => document.getElementById(id);
const phrases = document.querySelectorAll("main button:not(#pause)");

for (const tile of phrases) {
  tile.onclick = () => {
    $("said").value = tile.textContent;
    window.speechSynthesis?.speak(new SpeechSynthesisUtterance(tile.textContent));
  };
}

// Eyes also look in order to read and to rest, so there must be a way to select nothing.
$("pause").onclick = () => {
  const paused = $("pause").ariaPressed !== "true";
  $("pause").ariaPressed = paused;
  for (const tile of phrases) tile.disabled = paused;
};

const say = ({ message }) => ($("status").textContent = message);

try {
  const gaze = await Gazeline.start(); // pass {key} if the service has keys
  say(gaze.status);
  gaze.onStatus(say);
  gaze.onCalibration(() => say(gaze.refusal ?? gaze.status));
  gaze.onPoint(({ x, y }) => {
    $("gaze").hidden = false;
    $("gaze").style.translate = `${x}px ${y}px`;
  });
  gaze.dwell("main button", { dwellMs: 1000 }); // clicks the tile
  gaze.learnFromClicks();
  $("calibrate").disabled = false;
  $("calibrate").onclick = () => gaze.calibrate().catch(say);
  if (!gaze.calibrated) await gaze.calibrate();
} catch (error) {
  say(error);
}
