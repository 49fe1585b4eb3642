// What the page knows, and a way to hear of changes to it.

export const store = {
  montage: false,
  palette: [],
  maxPoints: 0,
  documents: [], // One for each photo, or one for the whole montage.
  index: 0,
  frame: 0,
  state: null, // The server's account of the current step.
  sources: new Map(), // Draft bitmaps of the photo or of the frames.
  result: null, // The draft bitmap of a composite.
  doubt: null,
  outlines: new Map(), // A Path2D for each label.
  details: {}, // Sharp parts of the source and of the result: { bitmap, box }.
  pending: [], // Marks that the server has not answered yet.
  drawing: null, // The mark under the pointer.
  waiting: 0, // Requests without an answer.
  opening: 0, // Those among them that go to another photo.
  problem: "",
  tool: "box", // Or "move", or the label that the brush paints.
  holdingSpace: false,
  view: "outline",
  radius: 9, // In pixels of the screen.
  showMarks: true,
};

const listeners = [];

export const current = () => store.documents[store.index];
export const colour = (label) => `rgb(${store.palette[label]})`;
export const activeTool = () => (store.holdingSpace ? "move" : store.tool);

export function listen(listener) {
  listeners.push(listener);
}

export function update(changes = {}) {
  Object.assign(store, changes);
  for (const listener of listeners) listener();
}
