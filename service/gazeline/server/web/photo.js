// A photo as a source.

import { draw } from "./drawing.js";
import { postPhoto } from "./http.js";
import { notify } from "./notices.js";
import { report } from "./problems.js";
import { showFaces, showSpeed } from "./readout.js";

const MOST_FACES = 32;

/** Shows nothing once `signal` says that another source has taken over. */
export async function showPhoto(file, options, signal) {
  const picture = await createImageBitmap(file).catch(() => null);
  const sentMs = performance.now();
  const answer = await postPhoto(file, { ...options, max_faces: MOST_FACES }).catch((problem) => problem);
  if (!signal.aborted) show(picture, answer, sentMs);
  picture?.close();
}

function show(picture, answer, sentMs) {
  if (answer instanceof Error) return report(answer);
  draw(picture, answer);
  showFaces(answer.faces);
  showSpeed(sentMs);
  if (!answer.faces.length) notify("face", "No face was found in this photo.");
  else if (!picture) notify("face", "This browser cannot show the photo, only what was found in it.");
}
