// What the browser keeps between visits. Where it refuses to, a value lasts as long as the page.

/** @type {Map<string, any>} */
const unstored = new Map();

/** @param {string} key @returns {any} null if there is none */
export function recall(key) {
    if (unstored.has(key)) return unstored.get(key);
    try {
        return JSON.parse(localStorage.getItem(`pz.${key}`) ?? 'null');
    } catch {
        return null;
    }
}

/**
 * Null forgets it. False if it will not outlast the page.
 * @param {string} key @param {unknown} value
 */
export function remember(key, value) {
    try {
        if (value === null) localStorage.removeItem(`pz.${key}`);
        else localStorage.setItem(`pz.${key}`, JSON.stringify(value));
        unstored.delete(key);
    } catch {
        unstored.set(key, value);
    }
    return !unstored.has(key);
}

/** The keys that have a value and start with `prefix`. @param {string} prefix */
export function keysUnder(prefix) {
    const keys = [...unstored.keys()];
    try {
        keys.push(...Object.keys(localStorage).map((key) => key.replace(/^pz\./, '')));
    } catch {
        // Then it has stored nothing.
    }
    return [...new Set(keys)].filter((key) => key.startsWith(prefix) && recall(key) !== null);
}
