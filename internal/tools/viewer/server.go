package viewer

import (
	"embed"
	"net/http"
	"path"
	"strings"

	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/version"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

//go:embed page
var page embed.FS

// contentTypes does not come from the system, whose table is wrong on some machines.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// server answers the page's requests about one log, report or data folder.
type server struct {
	root     *replay.Log // as it was given; the way to its sessions and slots
	sessions *sessions
	saves    *saves
}

func newServer(game *lifecycle.Game, path string) (*server, error) {
	root, err := replay.Open(path)
	if err != nil {
		return nil, err
	}
	version.Program()                    // while the executable is still this build
	isFolder, _ := layout.IsFolder(path) // it has just been opened
	return &server{root: root, sessions: &sessions{game: game, root: root, folder: isFolder}, saves: &saves{root: root}}, nil
}

func (s *server) close() {
	s.sessions.close()
	s.saves.close()
	s.root.Close()
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", serveFile)
	for route, answer := range map[string]func(*request) error{
		"session":  s.inSession((*session).describe),
		"locate":   s.inSession((*session).locate),
		"timeline": s.inSession((*session).timeline),
		"messages": s.inSession((*session).messages),
		"count":    s.inSession((*session).matches),
		"mark":     s.inSession((*session).nextMark),
		"why":      s.inSession((*session).why),
		"state":    s.inSession((*session).state),
		"history":  s.inSession((*session).history),
		"verify":   s.inSession((*session).verify),
		"profile":  s.inSession((*session).profile),
		"fork":     s.inSession((*session).fork),
		"slots":    s.saves.list,
		"slot":     s.saves.show,
		"diff":     s.saves.diff,
	} {
		mux.HandleFunc("GET /api/"+route, func(w http.ResponseWriter, r *http.Request) {
			call := &request{Request: r, query: r.URL.Query(), out: w}
			if err := answer(call); err != nil {
				call.fail(err)
			}
		})
	}
	return mux
}

// inSession answers from the session that a request names.
func (s *server) inSession(answer func(*session, *request) error) func(*request) error {
	return func(r *request) error {
		session, err := s.sessions.hold(r.text("session"))
		if err != nil {
			return err
		}
		defer session.users.Done()
		return answer(session, r)
	}
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := "page" + r.URL.Path
	if strings.HasSuffix(name, "/") {
		name += "index.html"
	}
	data, err := page.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(data) // the browser has gone
}
