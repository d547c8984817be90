// An answer drawn on its picture, and one face's eyes up close.

import { eyeDistance } from "../lib/framing.js";
import { $ } from "./dom.js";

const LONGEST_SIDE_PX = 1920;
const ARROW_CM = 18;
const SIDES = ["right", "left"];
const COLOURS = { gaze: "#ffb347", eyeball: "#5eead4", iris: "#7cb8ff", box: "#ffffff99", mark: "#f472b6" };

/** `marked` is the face whose figures are shown, if there is one. */
export function draw(picture, answer, marked) {
  const { width, height } = answer.image;
  const scale = Math.min(1, LONGEST_SIDE_PX / Math.max(width, height));
  const pen = blank($("picture"), Math.ceil(width * scale), Math.ceil(height * scale));
  pen.scale(scale, scale);
  pen.drawImage(picture, 0, 0, width, height);
  for (const face of answer.faces) drawFace(pen, face, answer, face === marked);
  for (const side of SIDES) drawCloseUp(side, picture, answer, marked);
}

export function erase() {
  for (const id of ["picture", "right-eye", "left-eye"]) blank($(id));
}

function blank(canvas, width = canvas.width, height = canvas.height) {
  Object.assign(canvas, { width, height });
  return Object.assign(canvas.getContext("2d"), { lineCap: "round", lineJoin: "round" });
}

function drawFace(pen, face, answer, marked) {
  const unit = Math.max(eyeDistance(face) / 80, answer.image.width / 1200);
  if (marked && answer.faces.length > 1) drawFrame(pen, face.box, 2.4 * unit);
  else drawCorners(pen, face.box, 1.2 * unit);
  for (const eye of Object.values(face.eyes)) {
    drawMasks(pen, eye, 0.8 * unit);
    if (eye.open && face.gaze) drawArrow(pen, eye.center_px, arrow(face.gaze, answer), 2.4 * unit);
  }
}

function drawCloseUp(side, picture, { image }, face) {
  const pen = blank($(`${side}-eye`));
  if (!face) return;
  const [x, y] = face.eyes[side].center_px;
  const zoom = pen.canvas.width / (0.7 * eyeDistance(face));
  pen.setTransform(zoom, 0, 0, zoom, pen.canvas.width / 2 - zoom * x, pen.canvas.height / 2 - zoom * y);
  pen.drawImage(picture, 0, 0, image.width, image.height);
  drawMasks(pen, face.eyes[side], 3.5 / zoom);
}

function drawFrame(pen, { x, y, width, height }, thickness) {
  const path = new Path2D();
  path.roundRect(x, y, width, height, width / 9);
  stroke(pen, path, COLOURS.mark, thickness);
}

function drawCorners(pen, { x, y, width, height }, thickness) {
  const path = new Path2D();
  const arm = width / 9;
  for (const [cornerX, armX] of [
    [x, arm],
    [x + width, -arm],
  ]) {
    for (const [cornerY, armY] of [
      [y, arm],
      [y + height, -arm],
    ]) {
      path.addPath(
        line([
          [cornerX + armX, cornerY],
          [cornerX, cornerY],
          [cornerX, cornerY + armY],
        ]),
      );
    }
  }
  stroke(pen, path, COLOURS.box, thickness);
}

function drawMasks(pen, { masks = {} }, thickness) {
  for (const [name, points] of Object.entries(masks)) {
    const outline = line(points);
    outline.closePath();
    stroke(pen, outline, COLOURS[name], thickness);
  }
}

function drawArrow(pen, [x, y], [dx, dy], thickness) {
  const tip = [x + dx, y + dy];
  const length = Math.min(4 * thickness, Math.hypot(dx, dy) / 2);
  const barb = (turn) => {
    const angle = Math.atan2(dy, dx) + turn;
    return [tip[0] - length * Math.cos(angle), tip[1] - length * Math.sin(angle)];
  };
  const path = line([[x, y], tip]);
  path.addPath(line([barb(0.5), tip, barb(-0.5)]));
  stroke(pen, path, "#00000066", 1.6 * thickness);
  stroke(pen, path, COLOURS.gaze, thickness);
}

/** The start of the ray as the camera sees it, in pixels: nothing for a look into the lens. */
function arrow({ origin_cm: origin, vector }, { camera }) {
  const reach = Math.min(ARROW_CM, origin[2] / 3);
  const tip = origin.map((value, axis) => value + reach * vector[axis]);
  return [0, 1].map((axis) => camera.focal_px * (tip[axis] / tip[2] - origin[axis] / origin[2]));
}

function line(points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  return path;
}

function stroke(pen, path, strokeStyle, lineWidth) {
  Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
}
