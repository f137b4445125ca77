package destination

import "bytes"

// AppendForwarded appends target to dst, with a visitor's raw query (without
// its "?") added to target's own and before its fragment. The query keeps its
// order, repeats and escapes; only bytes that are unsafe there are encoded.
func AppendForwarded(dst, target, query []byte) []byte {
	if len(query) == 0 {
		return append(dst, target...)
	}
	head, _, _ := bytes.Cut(target, []byte("#"))
	dst = append(dst, head...)
	_, targetQuery, hasQuery := bytes.Cut(head, []byte("?"))
	switch {
	case !hasQuery:
		dst = append(dst, '?')
	case len(targetQuery) > 0 && targetQuery[len(targetQuery)-1] != '&':
		dst = append(dst, '&')
	}
	const hexDigits = "0123456789ABCDEF"
	for _, c := range query {
		if byteClasses[c]&headerSafeByte == 0 || c == '#' {
			dst = append(dst, '%', hexDigits[c>>4], hexDigits[c&0xf])
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, target[len(head):]...)
}
