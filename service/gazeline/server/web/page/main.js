// Wires the controls to the source that is showing: none, the camera or a photo.

import { Gazeline } from "../gazeline.js";
import { showCalibration, watchCalibration } from "./calibration.js";
import { $, write } from "./dom.js";
import { erase } from "./drawing.js";
import { watchPhotos } from "./drops.js";
import { key, report, service, watchKey } from "./key.js";
import { showLive } from "./live.js";
import { notify } from "./notices.js";
import { options, watchOptions } from "./options.js";
import { showPhoto } from "./photo.js";
import { clearReadout } from "./readout.js";

const MOST_FACES = 4;

let wanted = {};
let gaze = null;
let starting = null;
let showing = new AbortController();

/** Shows `{camera}`, `{photo}` or `{}` afresh. */
function show(source = wanted) {
  showing.abort();
  showing = new AbortController();
  wanted = source;
  gaze?.stop();
  use(null);
  notify("action");
  starting = source.camera && startCamera(showing.signal);
  if (!source.photo) return;
  $("main").dataset.source = "photo";
  showPhoto(source.photo, options(), showing.signal);
}

/** Resolves to the running Gazeline, or to null. */
async function startCamera(signal) {
  notify("action", "Waiting for the camera. Allow it if the browser asks.");
  try {
    const started = await Gazeline.start({ key: key(), options: { ...options(), max_faces: MOST_FACES } });
    if (signal.aborted) return started.stop();
    notify("action");
    started.set(options());
    use(started);
    started.signal.addEventListener("abort", () => fail(started.signal.reason), { signal });
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
  return gaze;
}

function fail(error) {
  if (error.code !== "bad_key") wanted = {}; // otherwise it goes on when a key is given
  starting = null;
  use(null);
  report(error);
}

function use(started) {
  gaze = started;
  $("main").dataset.source = gaze ? "camera" : "none";
  $("video").replaceChildren(...(gaze ? [gaze.video] : []));
  write("camera", gaze ? "Turn off camera" : "Turn on camera");
  $("camera").classList.toggle("primary", !gaze);
  erase();
  clearReadout();
  notify("status");
  showCalibration(gaze);
  if (gaze) showLive(gaze);
}

function needCamera() {
  if (!starting) show({ camera: true });
  return starting;
}

$("camera").onclick = () => (gaze ? show({}) : needCamera());
$("sample").onclick = () =>
  service()
    .call("web/sample.jpg")
    .then((photo) => show({ photo }), report);
watchOptions(() => {
  gaze?.set(options());
  if (wanted.photo) show();
  showCalibration(gaze);
});
watchPhotos((photo) => show({ photo }));
watchCalibration(needCamera);
watchKey(() => show());
show();
