# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Completion for tracedec(1). Commands and options are read from --help, so they never fall behind.

_tracedec_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_tracedec() {
	local program=$1 current=$2 previous=$3 help i

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		help=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\)  .*/\1/p')
		_tracedec_offer -W "$help --help --version"
		return
	fi

	# What follows "--" is the command to record. An empty reply falls back on file names.
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			((i + 1 < COMP_CWORD)) || [[ $current == */* ]] || _tracedec_offer -c
			return
		fi
	done

	if [[ $current == -* ]]; then
		help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep '^ \{1,6\}-')
		_tracedec_offer -W "$(grep -oE -- '--[a-z][a-z-]*' <<<"$help" | sort -u) --help"
		return
	fi

	if [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	case $previous in
	--backend) _tracedec_offer -W 'auto kmod bpf perf' ;;
	--by) _tracedec_offer -W 'function line module thread process comm cgroup cpu context jit' ;;
	--call-graph) _tracedec_offer -W 'dwarf fp' ;;
	--event | -e) _tracedec_offer -W 'cpu-clock cycles instructions cache-misses branch-misses' ;;
	--fail-on) _tracedec_offer -W 'wrong-rule kernel-mismatch no-rule no-frame-pointer depth-limit none' ;;
	--format) _tracedec_offer -W 'folded html pprof firefox script' ;;
	--frames) _tracedec_offer -W 'all language native' ;;
	--pid | -p) _tracedec_offer -W "$(cd /proc && echo [0-9]*)" ;;
	--protocol) _tracedec_offer -W 'pyroscope parca otlp' ;;
	--sort) _tracedec_offer -W 'self total' ;;
	--source-dir | --sysroot) _tracedec_offer -d ;;
	--time) _tracedec_offer -W 'cpu blocked runnable wall' ;;
	--value) _tracedec_offer -W 'arg0 arg1 arg2 arg3 arg4 arg5' ;;
	--weight) _tracedec_offer -W 'samples period value' ;;
	esac
}

complete -o default -F _tracedec tracedec
