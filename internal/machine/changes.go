package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// changes is what a game has declared of its updates, checked and indexed.
// update.go applies it to what is stored, and convert.go to payloads.
type changes struct {
	list       []change
	renamed    map[erased.Thing]map[string]string // by the former name, to "" if the thing is removed
	converters map[string][]*erased.Converter     // by topic, oldest first
	migrations map[string]int                     // of the whole slot, for every module, as in [image.World]
}

type change struct {
	*erased.Change
	module string // empty for the game's own
	number int    // of a migration, in its module, from 1
}

func changesOf(game *lifecycle.Game) changes {
	cs := changes{renamed: map[erased.Thing]map[string]string{}, converters: map[string][]*erased.Converter{}, migrations: map[string]int{}}
	for i, module := range modules(game) {
		if i == len(game.Modules) {
			module.Name = ""
		}
		if _, seen := cs.migrations[module.Name]; !seen {
			cs.migrations[module.Name] = 0
		}
		for i := range module.Changes {
			c := change{Change: erased.Open(&module.Changes[i]), module: module.Name}
			switch {
			case c.Migrate != nil:
				cs.migrations[c.module]++
				c.number = cs.migrations[c.module]
			case c.Converter != nil:
				cs.converters[c.Converter.Topic] = append(cs.converters[c.Converter.Topic], c.Converter)
			case c.Thing != "" && cs.renamed[c.Thing] == nil:
				cs.renamed[c.Thing] = map[string]string{c.Former: c.Now}
			case c.Thing != "":
				cs.renamed[c.Thing][c.Former] = c.Now
			}
			cs.list = append(cs.list, c)
		}
	}
	return cs
}

// nameOf returns what a thing is called now, or "" if it has been removed.
func (cs *changes) nameOf(thing erased.Thing, name string) string {
	if len(cs.list) == 0 {
		return name
	}
	return codec.Latest(cs.renamed[thing], name)
}

func (cs *changes) isRemoved(thing erased.Thing, name string) bool {
	return name != "" && cs.nameOf(thing, name) == ""
}

// These three return a present name. A removed thing keeps its own.
func (cs *changes) topic(name string) string { return cmp.Or(cs.nameOf(erased.ThingTopic, name), name) }
func (cs *changes) task(name string) string  { return cmp.Or(cs.nameOf(erased.ThingTask, name), name) }
func (cs *changes) scene(name string) string { return cmp.Or(cs.nameOf(erased.ThingScene, name), name) }

// slotVersionName is the name under which a module's count of migrations stands among the versions of types.
func slotVersionName(module string) string { return image.SlotVersionName(module) }

// checkMigrated refuses a game that has been through migrations which this build does not have.
func (cs *changes) checkMigrated(module string, done int) error {
	if have, known := cs.migrations[module]; known && done > have {
		return fmt.Errorf("%w: it has been through %s, which this build lacks: use the newer build", state.ErrNewer, change{module: module, number: done}.describe())
	}
	return nil
}

// describe names a migration.
func (c change) describe() string {
	text := fmt.Sprintf("migration %d of the whole slot", c.number)
	if c.module != "" {
		text = fmt.Sprintf("the module %q's %s", c.module, text)
	}
	if c.Change != nil {
		text += fmt.Sprintf(" (%q)", c.Name)
	}
	return text
}

// checkChanges refuses changes that contradict one another, or the game.
func (s *schema) checkChanges() error {
	var errs []error
	named := map[[2]string]bool{}
	for _, c := range s.changes.list {
		switch name := [2]string{c.module, c.Name}; {
		case c.Err != nil:
			errs = append(errs, c.Err)
		case c.Migrate != nil && named[name]:
			errs = append(errs, fmt.Errorf("two of its migrations of the whole slot are named %q: give the later one another name", c.Name))
		case c.Migrate != nil:
			named[name] = true
		case c.Converter != nil:
			errs = append(errs, s.checkConverter(c.Converter))
		case c.Thing != "":
			errs = append(errs, s.checkRenaming(c.Change))
		case c.Cases == nil:
			errs = append(errs, errors.New("one of its changes is empty: make each with a function such as lifecycle.RenamedScene"))
		}
	}
	return errors.Join(errs...)
}

func (s *schema) checkRenaming(c *erased.Change) error {
	renamed, now := s.changes.renamed[c.Thing], s.changes.nameOf(c.Thing, c.Former)
	_, cycle := renamed[now]
	stillHas, _ := s.has(c.Thing, c.Former)
	has, knows := s.has(c.Thing, now)
	switch what := fmt.Sprintf("its changes say that the %s %q", c.Thing, c.Former); {
	case c.Former == "":
		return fmt.Errorf("one of its changes is about a %s with no name", c.Thing)
	case c.Thing == erased.ThingTopic && (valid.Topic(c.Former) != nil || isReserved(c.Former) || isReserved(now)):
		return fmt.Errorf(`%s has changed, and no game can have such a topic: want "domain.verb", without the namespace, and in no reserved domain`, what)
	case renamed[c.Former] != c.Now:
		return fmt.Errorf("%s has changed in two ways", what)
	case cycle && !stillHas:
		return fmt.Errorf("%s has got a former name back: a name cannot be used again", what)
	case stillHas, c.Thing == erased.ThingScene && c.Former == s.firstScene:
		return fmt.Errorf("%s is gone, and the game has one: a name cannot be used again", what)
	case now != "" && knows && !has:
		return fmt.Errorf("%s is now %q, and the game has no such %s", what, now, c.Thing)
	}
	return nil
}

// has reports whether this build has a thing, and whether it would know if it had.
func (s *schema) has(thing erased.Thing, name string) (has, knows bool) {
	switch thing {
	case erased.ThingType:
		return s.byName[name] != nil, true
	case erased.ThingTask:
		return s.taskCode[name] != nil, true
	case erased.ThingScene:
		return slices.Contains(s.scenes.Names, name), s.scenes.Names != nil
	}
	return s.routes[name] != nil, false // a game need not list what it only sends
}
