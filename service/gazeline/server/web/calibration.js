// The life of a calibration: made, kept, followed, refused and forgotten.

import { $, write } from "./dom.js";
import { Dots } from "./dots.js";
import { follow, startFollowing } from "./follow.js";
import { postCalibration } from "./http.js";
import { showResult } from "./result.js";
import { closeScreen, currentStep, enterFullScreen, screenPx, showStep, watchScreen } from "./screen.js";
import { calibrations } from "./storage.js";

const ADVICE = "Look at each dot until it moves on, with light on your face.";

let dots = null;
let refusal = null;
let onChange;

/** The chosen model's string, or null. */
export const calibrationString = () => saved()?.calibration ?? null;

/** `needCamera` resolves to whether the camera is on. `changed` hears of each new string. */
export function watchCalibration(needCamera, changed) {
  onChange = changed;
  const open = (begin) => async () => {
    if (!(await needCamera())) return;
    await enterFullScreen();
    begin();
  };
  $("calibrate").onclick = open(() => showStep("intro"));
  $("follow").onclick = open(beginFollowing);
  $("forget").onclick = () => {
    keep(null);
    $("calibrate").focus();
  };
  watchScreen({ calibrate: beginDots, follow: beginFollowing, close: closeScreen });
  showCalibration();
}

export function takeFace(face, capturedMs) {
  if (refusal && face?.calibrated) showCalibration();
  if (currentStep() === "following") follow(face, capturedMs);
  if (currentStep() !== "dots" || dots.done) return;
  dots.add(face, capturedMs);
  if (dots.done) fit(dots);
}

/** A refused string stays until another replaces it: its camera or weights may come back. */
export function refuseCalibration(detail) {
  showCalibration(`What is saved cannot be used. ${detail}`);
  if (currentStep() === "following") fail(refusal);
}

export function showCalibration(refused = null) {
  refusal = refused;
  const kept = saved();
  const state = kept
    ? `Saved in this browser. Mean error ${kept.errorDeg.toFixed(1)}°.`
    : "Look at nine dots. After that, a dot follows your eyes across the screen.";
  write("calibration-state", refusal ?? state);
  write("calibrate", kept ? "Calibrate again" : "Calibrate");
  $("calibration").classList.toggle("refused", Boolean(refusal));
  $("follow").hidden = !kept || Boolean(refusal);
  $("forget").hidden = !kept;
}

function saved() {
  const kept = calibrations.get($("model").value);
  return Number.isFinite(kept?.errorDeg) && Array.isArray(kept.screenPx) ? kept : null;
}

function keep(calibration) {
  calibrations.set($("model").value, calibration);
  showCalibration();
  onChange(calibrationString());
}

function beginDots() {
  dots = new Dots();
  showStep("dots");
}

function beginFollowing() {
  if (refusal || !saved()) return fail(refusal ?? "No calibration is saved.");
  startFollowing(saved().screenPx);
  showStep("following");
}

async function fit(run) {
  const size = screenPx();
  const report = await postCalibration(run.request(size)).catch((problem) => problem);
  if (run !== dots || currentStep() !== "dots") return;
  if (report.code === "calibration_failed") return fail(`${ADVICE} The service says: ${report.detail}`);
  if (report instanceof Error) return fail(report.detail);
  if (report.error_deg === null) return fail("Too few dots could be used to measure the error.");
  keep({ calibration: report.calibration, screenPx: size, errorDeg: report.error_deg });
  showResult(report, size);
  showStep("result");
}

function fail(reason) {
  write("reason", reason);
  showStep("failure");
}
