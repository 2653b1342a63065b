// Passes the visitor's choices to the Rust code, and paints the numbers that come back.

const STEPS_PER_FRAME = 10;
const element = (id) => document.getElementById(id);

/** What is on the screen. `settled` says that training has ended and the pictures follow the controls. */
export const shown = { z: 0, yaw: 0.5, pitch: 0.4, losses: [], slices: [], depths: [], settled: false };

let gpu, study, title, next;
let [isStale, isRunning] = [false, false];

function sliceColour(distance) {
  const shade = (0.9 + 0.1 * Math.cos(distance * 80)) * (1 - 0.7 * Math.exp(-100 * Math.abs(distance)));
  return (distance < 0 ? [235, 105, 85] : [150, 195, 240]).map((channel) => channel * shade);
}

function depthColour(depth) {
  const nearness = Math.min(Math.max((4 - depth) / 2, 0), 1);
  return [25 + 250 * nearness, 30 + 220 * nearness ** 1.5, 50 + 150 * nearness ** 2];
}

/** Paints two square pictures, which follow each other in `values`. */
function paint(selector, values, colour) {
  const side = Math.sqrt(values.length / 2);
  document.querySelectorAll(selector).forEach((canvas, number) => {
    const image = new ImageData(side, side);
    const picture = values.subarray(number * side * side, (number + 1) * side * side);
    picture.forEach((value, pixel) => image.data.set([...colour(value), 255], 4 * pixel));
    canvas.width = canvas.height = side;
    canvas.getContext("2d").putImageData(image, 0, 0);
  });
}

async function frame() {
  const left = study.steps - shown.losses.length;
  if (left > 0) shown.losses.push(...(await study.train(Math.min(left, STEPS_PER_FRAME))));
  [shown.slices, shown.depths] = await Promise.all([study.slices(shown.z), study.depths(shown.yaw, shown.pitch)]);

  paint(".slice", shown.slices, sliceColour);
  paint(".orbit", shown.depths, depthColour);
  const place = (loss, step) => `${(1000 * step) / study.steps},${-20 * Math.log10(Math.max(loss, 1e-6))}`;
  element("loss").setAttribute("points", shown.losses.map(place).join(" "));
  element("status").textContent =
    `${title}: ${study.triangles.toLocaleString()} triangles, step ${shown.losses.length} of ${study.steps}, ` +
    `loss ${shown.losses.at(-1).toExponential(2)}`;
}

/** Draws until there is nothing new. Only one loop runs, so a study is never replaced in mid-frame. */
async function refresh() {
  [isStale, shown.settled] = [true, false];
  if (isRunning || !(study ?? next)) return;
  isRunning = true;
  try {
    while (isStale || shown.losses.length < study.steps) {
      isStale = false;
      if (next) {
        study?.free();
        [[title, study], next, shown.losses] = [next, undefined, []];
      }
      await frame();
    }
    [isRunning, shown.settled] = [false, true];
  } catch (error) {
    giveUp(`The GPU could not go on: ${error.message ?? error}. Reload the page to try again.`);
  }
}

/** A mesh that cannot be opened leaves the last one on the screen. */
async function choose(name, open) {
  if (element("controls").disabled) return;
  try {
    element("notice").textContent = `Reading ${name}…`;
    // Reading a large file holds the page up, so let it show the message first.
    await new Promise((resolve) => setTimeout(resolve, 30));
    const opened = await open();
    next?.[1].free();
    next = [name, opened];
    element("problem").textContent = "";
    refresh();
  } catch (error) {
    element("problem").textContent = error.message ?? error;
  }
  element("notice").textContent = "";
}

const chooseShape = (name) => choose(name, () => gpu.shape(name));
const chooseFile = (file) => file && choose(file.name, async () => gpu.file(file.name, await bytesOf(file)));

async function bytesOf(file) {
  // WebAssembly has 4 GiB in all, and running out of it ends the program.
  if (file.size > 2 ** 28) throw new Error(`${file.name}: this page takes files of at most 256 MiB`);
  return new Uint8Array(await file.arrayBuffer());
}

function orbit(right, down) {
  shown.yaw -= right / 100;
  shown.pitch = Math.min(Math.max(shown.pitch + down / 100, -1.5), 1.5);
  refresh();
}

function giveUp(reason) {
  element("problem").textContent = reason;
  element("status").textContent = "";
  element("controls").disabled = true;
}

for (const button of document.querySelectorAll("button")) button.onclick = () => chooseShape(button.value);
element("file").onchange = ({ target }) => {
  chooseFile(target.files[0]);
  // Otherwise the same file could not be chosen again once it is mended.
  target.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  chooseFile(event.dataTransfer.files[0]);
};
element("z").oninput = ({ target }) => {
  shown.z = target.valueAsNumber;
  refresh();
};
for (const canvas of document.querySelectorAll(".orbit")) {
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => event.buttons && orbit(event.movementX, event.movementY);
  canvas.onkeydown = (event) => {
    const move = { ArrowLeft: [-10, 0], ArrowRight: [10, 0], ArrowUp: [0, -10], ArrowDown: [0, 10] }[event.key];
    if (!move) return;
    event.preventDefault();
    orbit(...move);
  };
}

try {
  if (!navigator.gpu) throw new Error("this browser has no WebGPU, or the page came from neither localhost nor HTTPS");
  if (!(await navigator.gpu.requestAdapter())) throw new Error("this browser has WebGPU, but offers no GPU for it");
  const rust = await import("./burn_geometry_page.js");
  await rust.default();
  gpu = await rust.Gpu.open();
  element("controls").disabled = false;
  element("status").textContent = "Compiling kernels…";
  chooseShape("knot");
} catch (error) {
  giveUp(`The page cannot run: ${error.message ?? error}.`);
}
