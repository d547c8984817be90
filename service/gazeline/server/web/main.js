// Wires the controls to the source that is showing: none, the camera or a photo.

import { showCalibration, watchCalibration } from "./calibration.js";
import { closeCamera, openCamera } from "./camera.js";
import { $, write } from "./dom.js";
import { erase } from "./drawing.js";
import { watchPhotos } from "./drops.js";
import { getSample } from "./http.js";
import { watchKey } from "./key.js";
import { startStream } from "./live.js";
import { clearNotices, notify } from "./notices.js";
import { showPhoto } from "./photo.js";
import { report } from "./problems.js";
import { clearReadout } from "./readout.js";
import { closeScreen } from "./screen.js";

let source = {};
let stream = null;
let showing = new AbortController();

function options() {
  const hasMasks = $("model").value === "msgazenet";
  const masks = hasMasks && $("masks").checked;
  $("masks").disabled = !hasMasks;
  $("legend").hidden = !masks;
  return { model: $("model").value, masks };
}

/** Shows `{media}`, `{photo}` or `{}` afresh, with the options as they are now. */
function show(next = source) {
  const { media = null, photo } = next;
  showing.abort();
  showing = new AbortController();
  stream?.close();
  if (media !== $("video").srcObject) {
    closeCamera($("video").srcObject);
    $("video").srcObject = media;
  }
  source = next;
  $("main").dataset.source = media ? "camera" : photo ? "photo" : "none";
  write("camera", media ? "Turn off camera" : "Turn on camera");
  $("camera").classList.toggle("primary", !media);
  if (!media) closeScreen();
  erase();
  clearNotices();
  clearReadout();
  showCalibration();
  const chosen = options();
  stream = media && startStream(chosen);
  if (photo) showPhoto(photo, chosen, showing.signal);
}

/** Resolves to whether the camera is on. */
async function needCamera() {
  if (source.media) return true;
  show({});
  const { signal } = showing;
  notify("source", "Waiting for the camera. Allow it if the browser asks.");
  try {
    const media = await openCamera();
    if (signal.aborted) closeCamera(media);
    else showCamera(media);
  } catch ({ message }) {
    if (!signal.aborted) notify("source", message);
  }
  return Boolean(source.media);
}

function showCamera(media) {
  show({ media });
  // Not `autoplay`, which pauses a video that is scrolled out of view.
  $("video").play().catch(({ name, message }) => name !== "AbortError" && notify("source", message));
  media.getVideoTracks()[0].onended = () => {
    show({});
    notify("source", "The camera has stopped. Check that it is plugged in, and turn it on again.");
  };
}

$("camera").onclick = () => (source.media ? show({}) : needCamera());
$("sample").onclick = () => getSample().then((photo) => show({ photo }), report);
$("model").onchange = $("masks").onchange = () => show();
watchPhotos((photo) => show({ photo }));
watchCalibration(needCamera, (calibration) => stream?.set({ calibration }));
watchKey(() => show());
show();
