package level

import "strings"

type point struct{ x, y int }

func (p point) plus(d point) point { return point{p.x + d.x, p.y + d.y} }

// directions are in the order of the letters in "lurd".
var directions = [4]point{{-1, 0}, {0, -1}, {1, 0}, {0, 1}}

// find returns the places of the cells that are one of kinds, in reading order.
func find(rows []string, kinds string) (places []point) {
	for y, row := range rows {
		for x, c := range row {
			if strings.ContainsRune(kinds, c) {
				places = append(places, point{x, y})
			}
		}
	}
	return places
}

// check says why rows cannot be played, or returns nil.
func check(rows []string) *flaw {
	players := find(rows, "@+")
	if len(players) == 0 {
		return flawf(0, "the level that starts here has no player: add an @, or join its rows if a line splits them")
	}
	if len(players) > 1 {
		return flawf(players[1].y, "column %d is a second player: remove it, or put a blank line between two levels", players[1].x+1)
	}
	inside, leak := room(rows, players[0])
	if leak != nil {
		return leak
	}
	boxes, goals := len(find(rows, "$*")), len(find(rows, ".*+"))
	if boxes != goals || boxes == 0 {
		return flawf(0, "the level that starts here needs as many boxes as goals, and at least one (boxes: %d, goals: %d)", boxes, goals)
	}
	for _, p := range find(rows, "$.") { // a box on a goal may be an ornament
		if _, ok := inside[p]; !ok {
			return flawf(p.y, "the %c in column %d is walled off from the player: open a way to it", rows[p.y][p.x], p.x+1)
		}
	}
	return nil
}

// room numbers, from 0, the cells that the player could reach if there were no boxes.
func room(rows []string, player point) (map[point]int, *flaw) {
	inside := map[point]int{player: 0}
	for queue := []point{player}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, d := range directions {
			p := from.plus(d)
			if p.y < 0 || p.y >= len(rows) || p.x < 0 || p.x >= len(rows[p.y]) {
				return nil, flawf(from.y, "the level is not enclosed: the player can walk out at column %d, so add a wall", from.x+1)
			}
			if _, seen := inside[p]; !seen && rows[p.y][p.x] != '#' {
				inside[p] = len(inside)
				queue = append(queue, p)
			}
		}
	}
	return inside, nil
}
