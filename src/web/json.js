// JSON that keeps every digit. JavaScript's own would round 9007199254740993, and drop a last 0.

/** A number that a double would not give back as it was written. */
class Digits {
    /** @param {string} text */
    constructor(text) {
        this.text = text;
    }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
const MARK = `digits${Math.random()}`;

/** @param {string} text @returns {any} */
export function parseJson(text) {
    const marked = text.replace(STRING_OR_NUMBER, (token) => {
        const isKept = token[0] === '"' || String(Number(token)) === token;
        return isKept ? token : `{"${MARK}":"${token}"}`;
    });
    if (marked === text) return JSON.parse(text);
    return JSON.parse(marked, (_, value) => value?.[MARK] ? new Digits(value[MARK]) : value);
}

/** The value, or undefined if the text is not JSON. @param {string} text */
export function tryJson(text) {
    try {
        return parseJson(text);
    } catch {
        return undefined;
    }
}

/** @param {unknown} value */
export function isNumber(value) {
    return typeof value === 'number' || value instanceof Digits;
}

/** @param {unknown} value @returns {value is JsonObject} */
export function isObject(value) {
    return !!value && typeof value === 'object' && !Array.isArray(value) && !isNumber(value);
}

/** @param {unknown} value @returns {string} */
export function writeJson(value) {
    if (value instanceof Digits) return value.text;
    if (Array.isArray(value)) return `[${value.map(writeJson).join(', ')}]`;
    if (!isObject(value)) return JSON.stringify(value ?? null);
    const members = Object.entries(value)
                        .filter(([, member]) => member !== undefined)
                        .map(([key, member]) => `${JSON.stringify(key)}: ${writeJson(member)}`);
    return `{${members.join(', ')}}`;
}

/** A text as it is, nothing as an empty one, and any other value as JSON. @param {unknown} value */
export function spell(value) {
    if (value === undefined || value === null) return '';
    return typeof value === 'string' ? value : writeJson(value);
}
