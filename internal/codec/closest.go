package codec

import "strings"

// Closest returns the name that another is most likely a misspelling or a variation of, or "" if none is near.
func Closest(name string, names []string) (closest string) {
	const longest = 200 // a longer name is no slip of the finger
	given, least := []rune(strings.ToLower(name)), longest
	for _, candidate := range names {
		other := []rune(strings.ToLower(candidate))
		short, long := min(len(given), len(other)), max(len(given), len(other))
		if long > longest {
			continue
		}
		d := editDistance(given, other)
		if near := d <= max(1, long/3) && d < long || d == long-short && short >= 3; near && d < least {
			closest, least = candidate, d
		}
	}
	return closest
}

// editDistance counts the letters to add, drop, replace or swap with a neighbour to turn a into b.
func editDistance(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], 1+d[i-2][j-2])
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
