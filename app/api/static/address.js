// A page's state lives in the address, so that it survives a reload and Back, and can be sent to a colleague.

const isGiven = (value) => value != null && value !== "";

/** A query string. An array repeats its name, and an empty value is left out. */
export const queryOf = (values) =>
  new URLSearchParams(
    Object.entries(values).flatMap(([name, value]) =>
      [value]
        .flat()
        .filter(isGiven)
        .map((each) => [name, each]),
    ),
  );

export function here() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/s);
  return { path, query: new URLSearchParams(query) };
}

export const link = (path, values = {}) => `#${path}?${queryOf(values)}`.replace(/\?$/, "");

/** A link to this page, with some of its values changed. */
export function changed(values) {
  const { path, query } = here();
  const kept = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  return link(path, { ...kept, ...values });
}

/** Change some values in the address, without showing the page afresh or adding a step to Back. */
export const remember = (values) => history.replaceState(null, "", changed(values));

export const go = (address) => location.assign(address);

export const showAgain = () => dispatchEvent(new Event("hashchange"));
