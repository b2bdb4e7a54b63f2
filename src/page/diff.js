// The two versions of a function side by side. What is folded or the same waits behind a gap.

/**
 * One side of a row.
 * @typedef {object} Cell
 * @property {string} disasm
 * @property {string} [label]
 * @property {string} [field]
 * @property {string} [fold] Why it is no change, though the other side lacks it or spells it otherwise.
 * @property {boolean} [differs]
 * @property {[start: number, end: number][]} [changed] Operands, in bytes of UTF-8.
 * @property {string} [src] The source line that starts here.
 * @property {number} [line] Its number.
 *
 * @typedef {(Cell|null)[]} Pair The old, then the new.
 * @typedef {{context: number, pairs: Pair[]}} Rewrite
 */

/** @type {Record<string, string>} */
const FOLD_WORDS = {
	registers: 'other registers', slots: 'other stack slots', moved: 'moved', inverted: 'inverted', layout: 'follows a layout',
};

/** @param {Pair} pair */
const pairDiffers = pair => pair.some(cell => cell?.differs);
/** @param {Pair} pair */
const pairIsFolded = pair => pair.some(cell => cell?.fold);

/** @type {Map<string, {title: string, wants: (pair: Pair) => boolean}>} */
const EXTENTS = new Map([
	['changes', { title: 'Changes', wants: pairDiffers }],
	['folded', { title: 'With folded', wants: pair => pairDiffers(pair) || pairIsFolded(pair) }],
	['all', { title: 'Everything', wants: () => true }],
]);

/**
 * @param {Cell} cell
 * @returns {(Node|string)[]} Its text, with the changed operands marked.
 */
function markedOperands({ disasm, changed = [] }) {
	if (!changed.length)
		return [disasm];
	const bytes = new TextEncoder().encode(disasm);
	const decoder = new TextDecoder();
	const cuts = [0, ...changed.flat(), bytes.length];
	return cuts.slice(1).map((end, index) => {
		const text = decoder.decode(bytes.subarray(cuts[index], end));
		return index % 2 ? element('b', '', text) : text;
	});
}

/**
 * @param {string} kind A class: "removed", "added", "folded" or none.
 * @param {string} gutter
 * @param {...(Node|string)} text
 */
function splitCell(kind, gutter, ...text) {
	return element('div', `half ${kind}`, element('span', 'place', gutter), element('span', 'words', ...text));
}

class SplitView {
	/**
	 * @param {HTMLElement} holder
	 * @param {Rewrite} rewrite
	 */
	constructor(holder, { context, pairs }) {
		this.context = context;
		this.pairs = pairs;
		this.body = holder.appendChild(element('div', 'pairs'));
		/** For each side and row, the cell with which its source line starts. */
		this.starts = [0, 1].map(side => {
			/** @type {Cell|null} */
			let start = null;
			return pairs.map(pair => (start = pair[side]?.src ? pair[side] : start));
		});
		this.sources = this.starts.map(starts => new Set(starts.map(start => start?.src)));
		/** Whether only one side has the function. */
		this.isLone = [0, 1].some(side => pairs.every(pair => !pair[side]));
		this.extent = '';
		this.chosen = -1;
	}

	/** @param {string} extent A key of EXTENTS. */
	draw(extent) {
		const wants = EXTENTS.get(extent)?.wants ?? pairDiffers;
		const wanted = this.pairs.map(wants);
		/** @type {boolean[]} */
		const shown = [];
		let room = ROWS_AT_ONCE, next = 0;

		wanted.forEach((isWanted, index) => {
			const end = isWanted ? Math.min(index + this.context + 1, wanted.length) : 0;
			for (let row = Math.max(next, index - this.context); row < end && room; row++, room--) {
				shown[row] = true;
				next = row + 1;
			}
		});
		this.body.replaceChildren();
		for (let first = 0, end = 0; first < wanted.length; first = end) {
			while (end < wanted.length && shown[end] === shown[first])
				end++;
			this.body.append(...shown[first] ? this.rows(first, end) : [this.gap(first, end)]);
		}
		this.extent = extent;
	}

	/**
	 * @param {number} first
	 * @param {number} end
	 * @returns {HTMLElement[]}
	 */
	rows(first, end) {
		return this.pairs.slice(first, end).flatMap((pair, offset) => {
			const index = first + offset;
			const row = element('div', 'pair', this.code(pair[0], 'removed'), this.code(pair[1], 'added'));
			const sources = pair.map((cell, side) => cell?.src || (cell && !offset) ? this.starts[side][index] : null);

			row.dataset.row = String(index + 1);
			row.tabIndex = -1;
			if (!sources.some(Boolean))
				return [row];
			return [element('div', 'pair statement', ...sources.map((start, side) => this.source(start, side))), row];
		});
	}

	/**
	 * @param {Cell|null} cell
	 * @param {string} kind If it differs.
	 */
	code(cell, kind) {
		if (!cell)
			return splitCell('absent', '');
		const remark = [cell.field, cell.fold && FOLD_WORDS[cell.fold]].filter(Boolean).join(' · ');
		return splitCell(cell.differs ? kind : cell.fold ? 'folded' : '', cell.label ? `${cell.label}:` : '',
			...markedOperands(cell), remark && element('i', '', remark));
	}

	/**
	 * A line is marked only if the other side lacks it, so the marks show the edit to the C.
	 * @param {Cell|null} start
	 * @param {number} side
	 */
	source(start, side) {
		if (!start)
			return splitCell('absent', '');
		const other = this.sources[1 - side];
		const isOwn = this.isLone || other.size > Number(other.has(undefined)) && !other.has(start.src);
		return splitCell(isOwn ? ['removed', 'added'][side] : '', String(start.line ?? ''),
			...coloured(start.src?.trim() ?? '', C_TOKENS));
	}

	/**
	 * @param {number} first
	 * @param {number} end
	 */
	gap(first, end) {
		const hidden = this.pairs.slice(first, end);
		const changed = hidden.filter(pairDiffers).length, folded = hidden.filter(pairIsFolded).length;
		const gap = element('button', 'gap', moreRows(hidden.length),
			changed ? element('b', '', `, ${changed.toLocaleString('en')} changed`) : '',
			folded ? `, ${folded.toLocaleString('en')} folded` : '');

		Object.assign(gap.dataset, { first, end });
		gap.onclick = () => this.open(gap, first).focus({ preventScroll: true });
		return gap;
	}

	/**
	 * @param {HTMLElement} gap
	 * @param {number} from
	 * @returns {HTMLElement} The row of that index.
	 */
	open(gap, from) {
		const first = Number(gap.dataset.first), end = Number(gap.dataset.end);
		const start = Math.max(first, from - this.context), stop = Math.min(end, from + ROWS_AT_ONCE);

		gap.replaceWith(...start > first ? [this.gap(first, start)] : [], ...this.rows(start, stop),
			...stop < end ? [this.gap(stop, end)] : []);
		return this.row(from);
	}

	/**
	 * @param {number} index
	 * @returns {HTMLElement} That row, taken out of its gap if need be.
	 */
	row(index) {
		const gap = all(this.body, '.gap').find(({ dataset }) => Number(dataset.first) <= index && index < Number(dataset.end));
		return gap ? this.open(gap, index) : all(this.body, `[data-row="${index + 1}"]`)[0];
	}

	/** @param {number} index Nothing is chosen if there is no such row. */
	choose(index) {
		this.body.querySelector('.chosen')?.classList.remove('chosen');
		this.chosen = this.pairs[index] ? index : -1;
		if (this.chosen < 0)
			return;
		const row = this.row(index);
		row.classList.add('chosen');
		row.focus({ preventScroll: true });
		row.scrollIntoView({ block: 'nearest' });
	}

	/**
	 * @param {number} step
	 * @returns {number} Where the next run of changes in that direction starts, or the chosen row.
	 */
	nextChange(step) {
		const counts = (/** @type {number} */ index) =>
			this.pairs[index] && (pairDiffers(this.pairs[index]) || this.extent === 'folded' && pairIsFolded(this.pairs[index]));

		for (let index = this.chosen + step; this.pairs[index]; index += step) {
			if (counts(index) && !counts(index - 1))
				return index;
		}
		return this.chosen;
	}
}

/** @type {Map<HTMLElement, SplitView>} */
const splitViews = new Map();

/**
 * @param {HTMLElement} view
 * @param {SplitView} split
 * @param {string} extent
 * @param {number} chosen
 */
function arrangeSplit(view, split, extent, chosen) {
	if (extent !== split.extent)
		split.draw(extent);
	split.choose(chosen);
	for (const button of all(view, '.extents button'))
		button.setAttribute('aria-pressed', String(button.dataset.extent === extent));
	keepState({ show: extent === firstExtent(split) ? '' : extent, row: split.chosen < 0 ? '' : String(split.chosen + 1) });
}

/**
 * @param {SplitView} split
 * @returns {string} What to show unless the link says.
 */
function firstExtent(split) {
	return split.pairs.some(pairDiffers) ? 'changes' : split.pairs.some(pairIsFolded) ? 'folded' : 'all';
}

/** @param {HTMLElement} view */
function splitOf(view) {
	const known = splitViews.get(view);
	if (known)
		return known;
	const split = new SplitView(all(view, '.split')[0], /** @type {Rewrite} */ (viewData(view)));
	const buttons = Array.from(EXTENTS, ([extent, { title }]) => {
		const button = element('button', '', title);
		button.dataset.extent = extent;
		button.onclick = () => arrangeSplit(view, split, extent, -1);
		return button;
	});

	all(view, '.heading')[0].append(element('div', 'extents', ...buttons));
	split.body.onclick = ({ target }) => {
		const row = target instanceof Element && target.closest('[data-row]');
		if (row instanceof HTMLElement && getSelection()?.isCollapsed)
			arrangeSplit(view, split, split.extent, Number(row.dataset.row) - 1);
	};
	splitViews.set(view, split);
	return split;
}

onView('rewrite', {
	show(view, state) {
		const split = splitOf(view);
		const extent = state.get('show') ?? '';
		arrangeSplit(view, split, EXTENTS.has(extent) ? extent : firstExtent(split), Number(state.get('row')) - 1);
	},
	press(view, key) {
		const split = splitOf(view);
		const extents = [...EXTENTS.keys()];

		if (key === 'j' || key === 'k')
			arrangeSplit(view, split, split.extent, split.nextChange(key === 'j' ? 1 : -1));
		else if (key === 'f')
			arrangeSplit(view, split, extents[(extents.indexOf(split.extent) + 1) % extents.length], split.chosen);
		else
			return false;
		return true;
	},
});

onView('diff', {
	show(view) {
		for (const preview of all(view, '.preview:not(:has(.pairs))')) {
			const whole = document.getElementById(preview.querySelector('a')?.hash.slice(1) ?? '');
			if (whole)
				new SplitView(preview, /** @type {Rewrite} */ (viewData(whole))).draw('changes');
		}
	},
});
