package viewer

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"

	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/replay"
)

// The page knows a session by the name of its file. A log that the viewer was given
// by itself goes by the name in its header, so that links outlast a renaming.

// nameOf returns the page's name for a file's.
func (all *sessions) nameOf(file string) string {
	if !all.folder && file == lookup.Kept(all.root).Name {
		return cmp.Or(all.root.Header().Session, file)
	}
	return file
}

// rootName is the name of the session that the viewer began with.
func (all *sessions) rootName() string { return all.nameOf(lookup.Kept(all.root).Name) }

// names lists the sessions that are there now, oldest first.
func (all *sessions) names() ([]string, error) {
	names, err := all.root.Sessions()
	if file := lookup.Kept(all.root).Name; file != all.rootName() {
		names = slices.DeleteFunc(names, func(name string) bool { return name == all.rootName() }) // the original of a copy
		if i := slices.Index(names, file); i >= 0 {
			names[i] = all.rootName()
		}
	}
	return names, err
}

// resolve returns the session that a request means. With no name, that is a folder's newest, or the given log.
func (all *sessions) resolve(name string) (string, error) {
	if !all.folder && (name == "" || name == all.rootName()) {
		return all.rootName(), nil
	}
	names, err := all.names()
	switch {
	case err != nil, slices.Contains(names, name):
		return name, err
	case name == "" && len(names) > 0:
		return names[len(names)-1], nil
	case name == "":
		return "", fmt.Errorf("the folder has no session any more: %w", fs.ErrNotExist)
	}
	for _, file := range names { // somebody may have renamed it
		if log, err := all.openLog(file); err == nil {
			recordedAs := log.Header().Session
			if log.Close(); recordedAs == name {
				return file, nil
			}
		}
	}
	return "", fmt.Errorf("the session %.80q is not here, or has been deleted: %w", name, fs.ErrNotExist)
}

func (all *sessions) openLog(name string) (*replay.Log, error) {
	if name == all.rootName() {
		name = lookup.Kept(all.root).Name
	}
	return all.root.Session(name)
}
