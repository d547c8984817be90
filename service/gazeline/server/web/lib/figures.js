// The overlay's two pictures: the person as the camera sees them, and the error at each dot.

import { element, setText, style } from "./elements.js";

const PREVIEW_PX = 640;

export function seatingView(session, signal) {
  const canvas = element("canvas", { ariaHidden: "true", width: 16, height: 9 });
  const verdict = element("figcaption", { role: "status" });
  const figure = element("figure", { className: "seating" }, canvas, verdict);
  const judge = ({ code, message }) => {
    figure.classList.toggle("good", code === "tracking");
    setText(verdict, message || "Your eyes are in clear view.");
  };
  judge(session.status());
  session.onStatus(judge, signal);
  session.onUser((face, _, picture) => {
    const scale = PREVIEW_PX / picture.width;
    const pen = Object.assign(canvas, { width: PREVIEW_PX, height: scale * picture.height }).getContext("2d");
    pen.setTransform(-scale, 0, 0, scale, PREVIEW_PX, 0);
    pen.drawImage(picture, 0, 0);
    if (!face?.box) return;
    const { x, y, width, height } = face.box;
    Object.assign(pen, {
      strokeStyle: figure.matches(".good") ? "#5eead4" : "#ffb347",
      lineWidth: 3 / scale,
    });
    pen.ellipse(x + width / 2, y + 0.38 * height, 0.62 * width, 0.78 * height, 0, 0, 2 * Math.PI);
    pen.stroke();
  }, signal);
  return figure;
}

export function errorMap(targets, [width, height]) {
  const circles = targets.map(({ target, error_px, error_deg }) =>
    style(element("div", {}, error_deg !== null && `${error_deg.toFixed(1)}°`), {
      x: target.x_px / width,
      y: target.y_px / height,
      radius: error_px / width,
    }),
  );
  const map = element(
    "figure",
    { className: "errors", role: "img", ariaLabel: "The error at each dot" },
    ...circles,
  );
  return style(map, { aspect: width / height });
}
