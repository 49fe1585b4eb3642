// Requests to the server. Paths are relative, so that each carries the token of the page's address.

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The editor has stopped. Run grabseg edit again.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export async function get(path) {
  return (await request(path)).json();
}

export async function post(path, message = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(message) })).json();
}

export async function picture(path) {
  return createImageBitmap(await (await request(path)).blob());
}
