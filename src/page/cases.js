// A file's coverage. The page has its lines already; this colours them, and steps between the gaps.

onView('coverage', {
	show(view) {
		// Colours come as lines near the window, so a long file opens at once.
		const nearing = new IntersectionObserver(entries => {
			for (const { target } of entries.filter(entry => entry.isIntersecting)) {
				for (const line of all(target, 'code'))
					line.replaceChildren(...coloured(line.textContent ?? '', C_TOKENS));
				nearing.unobserve(target);
			}
		}, { rootMargin: '100%' });

		if (!view.dataset.isWatched)
			all(view, '.covered tbody').forEach(block => nearing.observe(block));
		view.dataset.isWatched = 'yes';
	},
	press(view, key) {
		if (key !== 'j' && key !== 'k')
			return false;
		const rows = all(view, '.covered tbody tr');
		const here = rows.findIndex(row => row.matches(':target'));
		const ahead = key === 'j' ? rows.slice(here + 1) : rows.slice(0, Math.max(here, 0)).reverse();
		const gap = ahead.find(row => !row.classList.contains('good'));
		if (gap)
			location.replace(`#${gap.id}`);
		return true;
	},
});
