// Opens the webcam, and says in plain words why it would not open.

const WANTED = { width: { ideal: 1280 }, height: { ideal: 720 }, facingMode: "user" };

const REASONS = {
  NotAllowedError:
    "The camera is blocked. Allow it for this page in the address bar, then turn it on again.",
  NotFoundError: "No camera was found. Plug one in, or choose a photo.",
  NotReadableError: "The camera would not start. Close other programs that use it, and try again.",
};

/** A MediaStream, or an Error whose message is fit to show. */
export async function openCamera() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers offer the camera only on localhost or over HTTPS. Photos work here.");
  }
  if (!("requestVideoFrameCallback" in HTMLVideoElement.prototype && window.OffscreenCanvas)) {
    throw new Error("This browser is too old to stream its camera. Photos work here.");
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ video: WANTED });
  } catch (error) {
    throw new Error(REASONS[error.name] ?? `The camera would not start: ${error.message}`);
  }
}

export function closeCamera(media) {
  for (const track of media?.getTracks() ?? []) track.stop();
}
