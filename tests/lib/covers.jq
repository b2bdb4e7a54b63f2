# gaps(OURS; THEIRS; LOOSE; PATH) describes each place where OURS lacks or changes what THEIRS has.
# Under a key that is listed in LOOSE, only the type has to agree.
def gaps($ours; $theirs; $loose; $path):
	def differs: "\($path): \($ours | tojson | .[:200]), not \($theirs | tojson | .[:200])";
	if ($ours | type) != ($theirs | type) then
		differs
	elif ($theirs | type) == "object" then
		($theirs | keys_unsorted[]) as $key
		| if $ours | has($key) | not then
			"\($path).\($key): missing"
		elif any($loose[]; . == $key) and ($ours[$key] | type) == ($theirs[$key] | type) then
			empty
		else
			gaps($ours[$key]; $theirs[$key]; $loose; "\($path).\($key)")
		end
	elif ($theirs | type) != "array" then
		select($ours != $theirs) | differs
	elif ($ours | length) != ($theirs | length) then
		"\($path): \($ours | length) elements, not \($theirs | length)"
	else
		range($theirs | length) as $i | gaps($ours[$i]; $theirs[$i]; $loose; "\($path)[\($i)]")
	end;

if ($theirs | length) == 0 or ($ours | length) != ($theirs | length) then
	"\($ours | length) JSON documents against \($theirs | length)"
else
	range($theirs | length) as $i | limit(20; gaps($ours[$i]; $theirs[$i]; $ARGS.positional; ""))
end
