// What every page shares: views and their links, tables, keys and the theme. It comes first, and
// the other scripts of this folder follow it in one scope.
'use strict';

/**
 * @typedef {object} ViewKind
 * @property {(view: HTMLElement, state: URLSearchParams) => void} show
 *     Runs whenever a link leads to the view: "#ID", or "#ID?STATE".
 * @property {(view: HTMLElement, key: string) => boolean} [press] Whether it has taken the key.
 */

/** @type {Map<string, ViewKind>} */
const viewKinds = new Map();

/**
 * @param {string} kind As given to page_view_begin().
 * @param {ViewKind} handlers
 */
function onView(kind, handlers) {
	viewKinds.set(kind, handlers);
}

/**
 * The only way in which scripts make elements. Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node|string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);
	if (className)
		made.className = className;
	made.append(...children);
	return made;
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
	return Array.from(parent.querySelectorAll(selector), found => /** @type {HTMLElement} */ (found));
}

/**
 * @param {HTMLElement} view
 * @returns {unknown} What page_data_begin() was given, or null.
 */
function viewData(view) {
	return JSON.parse(view.querySelector('script[type="application/json"]')?.textContent ?? 'null');
}

/** @returns {HTMLElement} */
function shownView() {
	return all(document, '.view.shown')[0];
}

/** @returns {URLSearchParams} */
function viewState() {
	return new URLSearchParams(location.hash.split('?')[1]);
}

/**
 * Puts the view's state in the address, so that a copy of that leads here. Empty values are left out.
 * @param {Record<string, string>} values
 */
function keepState(values) {
	const state = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
	history.replaceState(null, '', `#${shownView().id}${state && '?'}${state}`);
}

/** Laying out rows is what makes a page slow. So many are shown at first, and so many by a click. */
const ROWS_AT_FIRST = 200, ROWS_AT_ONCE = 1000;

/**
 * @param {number} count
 * @returns {string}
 */
function moreRows(count) {
	return `${count.toLocaleString('en')} more row${count > 1 ? 's' : ''}`;
}

/**
 * A cell sorts by its data-value if it has one, which is a number, and else by its text.
 * @param {HTMLTableRowElement[]} rows
 * @param {number} column
 * @param {boolean} descending
 */
function sortedRows(rows, column, descending) {
	const collator = new Intl.Collator('en', { numeric: true });
	const keyed = rows.map(row => {
		const cell = row.cells[column];
		return { row, value: Number(cell?.dataset.value ?? -1), text: cell?.textContent ?? '' };
	});
	keyed.sort((a, b) => (a.value - b.value || collator.compare(a.text, b.text)) * (descending ? -1 : 1));
	return keyed.map(({ row }) => row);
}

/** A table that is sorted and filtered as its view's state says. */
class Grid {
	/**
	 * @param {HTMLTableElement} table
	 * @param {string} suffix Of its names in the state: "sort" and "down", then "sort2" and "down2".
	 */
	constructor(table, suffix) {
		this.suffix = suffix;
		this.body = table.tBodies[0];
		this.titles = all(table, 'thead th');
		/** In the report's own order. */
		this.rows = Array.from(this.body.rows);
		/** Those that pass the filter, in the order shown. */
		this.kept = this.rows;
		this.order = '';
		this.room = ROWS_AT_FIRST;
		this.gap = element('button', 'gap');
		this.gap.onclick = () => this.showMore();
		table.after(this.gap);
		for (const title of this.titles) {
			title.append(element('button', '', ...title.childNodes));
			title.onclick = () => {
				const order = title.getAttribute('aria-sort');
				const down = order ? order === 'ascending' : title.classList.contains('number');
				rearrange({ [`sort${suffix}`]: title.textContent ?? '', [`down${suffix}`]: down ? '1' : '' });
			};
		}
	}

	/** @param {URLSearchParams} state */
	sort(state) {
		const column = this.titles.findIndex(title => title.textContent === state.get(`sort${this.suffix}`));
		const down = state.has(`down${this.suffix}`);
		const order = column < 0 ? '' : `${column} ${down}`;

		/* A row that is moved loses the focus. */
		if (order === this.order)
			return;
		this.order = order;
		this.body.replaceChildren();
		for (const row of order ? sortedRows(this.rows, column, down) : this.rows)
			this.body.append(row);
		this.titles.forEach((title, index) => {
			title.ariaSort = index !== column ? null : down ? 'descending' : 'ascending';
		});
	}

	/** @param {string[]} words In lower case. A row is kept if it has them all. */
	filter(words) {
		this.kept = Array.from(this.body.rows).filter(row =>
			words.every(word => Array.from(row.cells).some(cell => cell.textContent?.toLowerCase().includes(word))));
		this.draw();
	}

	draw() {
		const shown = new Set(this.kept.slice(0, this.room));
		for (const row of this.rows)
			row.hidden = !shown.has(row);
		this.gap.hidden = shown.size === this.kept.length;
		this.gap.textContent = moreRows(this.kept.length - shown.size);
	}

	showMore() {
		const next = this.kept[this.room];
		this.room += ROWS_AT_ONCE;
		this.draw();
		next.tabIndex = -1;
		(next.querySelector('a') ?? next).focus();
	}
}

/** @type {Map<HTMLElement, Grid[]>} By view. */
const viewGrids = new Map();

/** @param {Record<string, string>} values */
function rearrange(values) {
	keepState({ ...Object.fromEntries(viewState()), ...values });
	arrangeTables(shownView());
}

/**
 * Sorts the view's tables, and filters them if it has a page_filter(), as its state says.
 * @param {HTMLElement} view
 */
function arrangeTables(view) {
	const grids = viewGrids.get(view) ?? all(view, 'table.grid').map((table, index) =>
		new Grid(/** @type {HTMLTableElement} */ (table), index ? String(index + 1) : ''));
	const field = grids.length ? view.querySelector('input') : null;
	const state = viewState();
	const filter = (field && state.get('filter')) ?? '';
	const words = filter.toLowerCase().split(/\s+/).filter(Boolean);

	viewGrids.set(view, grids);
	for (const grid of grids) {
		grid.sort(state);
		grid.filter(words);
	}
	if (!field)
		return;
	field.value = filter;
	field.oninput = () => rearrange({ filter: field.value });
	all(view, '.toolbar output')[0].textContent =
		words.length ? `${grids.flatMap(grid => grid.kept).length} of ${grids.flatMap(grid => grid.rows).length}` : '';
}

/** @type {Map<HTMLElement, {link: Element|null, top: number, state: URLSearchParams}>} How each view was left. */
const leftAt = new Map();

/** Shows the view that the address names, or that holds what it names. */
function followAddress() {
	const target = document.getElementById(location.hash.slice(1).split('?')[0]);
	const view = /** @type {HTMLElement} */ (target?.closest('.view') ?? all(document, '.view')[0]);
	const before = shownView();
	const isWhole = !target || target === view;
	const left = isWhole ? leftAt.get(view) : undefined;

	before?.classList.remove('shown');
	view.classList.add('shown');
	if (view !== before && left && !location.hash.includes('?'))
		keepState(Object.fromEntries(left.state));
	arrangeTables(view);
	if (view !== before) {
		(left?.link instanceof HTMLElement ? left.link : view).focus({ preventScroll: true });
		scrollTo(0, left?.top ?? 0);
	}
	viewKinds.get(view.dataset.kind ?? '')?.show(view, viewState());
	if (!isWhole) {
		target.closest('tr')?.removeAttribute('hidden');
		target.scrollIntoView();
	}
}

/**
 * Moves the focus to the first link of another row, or to the gap that hides more.
 * @param {number} step
 */
function stepRow(step) {
	const rows = all(shownView(), '.grid > tbody > tr:not([hidden]):has(a), .grid + .gap:not([hidden])');
	const index = rows.findIndex(row => row.contains(document.activeElement));
	const row = rows[index < 0 ? 0 : index + step];
	(row?.querySelector('a') ?? row)?.focus();
}

/** @param {number} step */
function stepView(step) {
	const views = all(document, '.view');
	const next = views[views.indexOf(shownView()) + step];
	if (next)
		location.hash = next.id;
}

function switchTheme() {
	const { dataset } = document.documentElement;
	const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
	dataset.theme = isDark ? 'light' : 'dark';
}

function showKeys() {
	document.querySelector('dialog')?.showModal();
}

/** @type {Map<string, () => void>} */
const commonKeys = new Map([
	['j', () => stepRow(1)],
	['k', () => stepRow(-1)],
	[']', () => stepView(1)],
	['[', () => stepView(-1)],
	['/', () => all(shownView(), '.filter')[0]?.focus()],
	['Escape', () => stepView(-all(document, '.view').indexOf(shownView()))],
	['t', switchTheme],
	['?', showKeys],
]);

/** @param {KeyboardEvent} event */
function pressKey(event) {
	const view = shownView();

	if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]'))
		return;
	if (event.target instanceof HTMLInputElement) {
		if (event.key !== 'Enter' && event.key !== 'ArrowDown')
			return;
		stepRow(1);
	} else if (!viewKinds.get(view.dataset.kind ?? '')?.press?.(view, event.key)) {
		const action = commonKeys.get(event.key);
		if (!action)
			return;
		action();
	}
	event.preventDefault();
}

document.documentElement.classList.add('has-script');
document.addEventListener('DOMContentLoaded', () => {
	const remember = () => {
		const view = shownView();
		leftAt.set(view, { link: view.querySelector('a:focus'), top: scrollY, state: viewState() });
	};

	all(document, '#switch-theme')[0].onclick = switchTheme;
	all(document, '#show-keys')[0].onclick = showKeys;
	addEventListener('click', remember, true);
	addEventListener('keydown', remember, true);
	addEventListener('keydown', pressKey);
	addEventListener('hashchange', followAddress);
	followAddress();
});
