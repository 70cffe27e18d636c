package main

// maxWalk is the longest walk, in steps, that a colonist will take.
const maxWalk = 100

// route gives, for each tile from which a goal can be reached, the next tile on the way.
type route map[Point]Point

// Rebuild empties the path cache. It is also the hook that runs after a load.
func (l *Land) Rebuild() { l.routes = map[Point]route{} }

// routeTo returns the ways to a goal. They depend on the tiles alone, and the cache is
// emptied when one changes. So a game that has just been loaded takes the same steps.
func (l *Land) routeTo(goal Point) route {
	if l.routes[goal] == nil {
		l.routes[goal] = l.search(goal)
	}
	return l.routes[goal]
}

// search spreads out from a goal, breadth first.
func (l *Land) search(goal Point) route {
	next, edge := route{}, []Point{goal}
	for range maxWalk {
		var beyond []Point
		for _, p := range edge {
			for _, from := range p.neighbours() {
				if _, known := next[from]; !known && l.open(from) {
					next[from], beyond = p, append(beyond, from)
				}
			}
		}
		edge = beyond
	}
	return next
}
