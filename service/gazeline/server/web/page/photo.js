// A photo as a source.

import { $ } from "./dom.js";
import { draw } from "./drawing.js";
import { report, service } from "./key.js";
import { notify } from "./notices.js";
import { showFaces, showSpeed } from "./readout.js";

const MOST_FACES = 32;

/** Shows nothing once `signal` says that another source has taken over. */
export async function showPhoto(file, options, signal) {
  const busy = (on) => $("stage").setAttribute("aria-busy", on);
  signal.addEventListener("abort", () => busy(false));
  busy(true);
  notify("action", "Looking for faces…");
  try {
    const sentMs = performance.now();
    const answer = await service().gaze(file, { ...options, max_faces: MOST_FACES }, signal);
    const latencyMs = performance.now() - sentMs;
    const picture = await decode(file, signal);
    if (signal.aborted) return;
    draw(picture, answer, answer.faces[0]);
    picture.close();
    showFaces(answer.faces, answer.faces[0]);
    showSpeed(latencyMs);
    notify("action", answer.faces.length ? "" : "No face was found in this photo.");
  } catch (error) {
    if (signal.aborted) return;
    report(error);
  }
  busy(false);
}

/** Browsers agree only on JPEG. They lack HEIC, and some ignore the rotation of other formats. */
async function decode(file, signal) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const own = first === 0xff && second === 0xd8 && (await createImageBitmap(file).catch(() => null));
  return own || createImageBitmap(await service().call("preview", { body: file, signal }));
}
