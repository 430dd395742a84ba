// Numbers, times and names as people read them.

const NO_VALUE = '–';
const MINUTE = 60000, HOUR = 60 * MINUTE, DAY = 24 * HOUR;

let clockOffset = 0;

/** The server's time, which a browser's own clock may be far from. */
export function now() {
    return Date.now() + clockOffset;
}

/**
 * An HTTP date has whole seconds, so it corrects only a clock that is further off than that.
 * @param {string|null} date
 */
export function setClock(date) {
    const offset = Date.parse(date ?? '') - Date.now();
    clockOffset = Math.abs(offset) > 5000 ? offset : 0;
}

/** @param {number|null|undefined} number */
export function count(number) {
    return number === null || number === undefined ? NO_VALUE : number.toLocaleString();
}

/** @param {number} number @param {string} noun */
export function plural(number, noun) {
    return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/** @param {number|null|undefined} ms */
export function duration(ms) {
    if (ms === null || ms === undefined) return NO_VALUE;
    if (ms < 1000) return `${Math.round(ms)} ms`;
    if (ms < MINUTE) return `${Number((ms / 1000).toFixed(ms < 10000 ? 2 : 1))} s`;
    const [large, small, ...units] =
        ms < HOUR ? [ms / MINUTE, ms / 1000, 'min', 's'] : [ms / HOUR, ms / MINUTE, 'h', 'min'];
    const rest = Math.floor(small) % 60;
    return `${Math.floor(large)} ${units[0]}${rest ? ` ${rest} ${units[1]}` : ''}`;
}

/**
 * How long it took, or has taken so far.
 * @param {{status: string, started_at: string|null, duration_ms: number|null}} work
 */
export function elapsed(work) {
    if (work.status !== 'running' || !work.started_at) return work.duration_ms;
    return Math.max(0, now() - Date.parse(work.started_at));
}

/** @param {string} time @param {string} [timeZone] by default the browser's */
export function dateTime(time, timeZone) {
    const date = new Date(time);
    const year = date.getFullYear() === new Date().getFullYear() ? undefined : 'numeric';
    return date.toLocaleString([], {
        year,
        weekday: 'short',
        month: 'short',
        day: 'numeric',
        hour: '2-digit',
        minute: '2-digit',
        hourCycle: 'h23',
        timeZone,
    });
}

/** @param {string} time */
export function clockTime(time) {
    return new Date(time).toLocaleTimeString([], {hourCycle: 'h23', timeStyle: 'medium'});
}

/** @param {string} time */
export function fromNow(time) {
    const ahead = Date.parse(time) - now(), ms = Math.abs(ahead);
    if (ms < MINUTE) return ahead > 5000 ? `in ${Math.round(ms / 1000)} s` : 'just now';
    let span = `${Math.round(ms / DAY)} days`;
    if (ms < 2 * DAY) span = `${Math.round(ms / HOUR)} h`;
    if (ms < HOUR) span = `${Math.floor(ms / MINUTE)} min`;
    return ahead > 0 ? `in ${span}` : `${span} ago`;
}

/** @param {string} name */
export function sentence(name) {
    return name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');
}

/** @param {string} kind */
export function kindName(kind) {
    return kind === 'job_template' ? 'Job' : sentence(kind);
}

/** @param {{kind: string, name: string}} run */
export function runName({kind, name}) {
    return kind === 'flow' && name === '*' ? 'Whole project' : name;
}

/**
 * Round values for an axis, from 0 to `most` or just beyond.
 * @param {number} most @param {number} steps at most @param {boolean} [isTime] in milliseconds
 */
export function axisTicks(most, steps, isTime) {
    const unit = (isTime && [HOUR, MINUTE].find((size) => most > 2 * size)) || 1;
    const least = Math.max(1, most / steps / unit);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = unit * power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    return Array.from({length: Math.max(1, Math.ceil(most / step)) + 1}, (_, i) => i * step);
}

/** A source goes by its connection and entity, as a sink does. @param {GraphNode} node */
export function nodeTitle(node) {
    return node.kind === 'source' && node.label ? node.label : node.name;
}
