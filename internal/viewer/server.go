package viewer

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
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

// reportEvery is the least time between two answers of a long job.
const reportEvery = 100 * time.Millisecond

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
	return &server{root: root, sessions: &sessions{game: game, root: root}, saves: &saves{root: root}}, nil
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
		"why":      s.inSession((*session).why),
		"state":    s.inSession((*session).state),
		"history":  s.inSession((*session).history),
		"verify":   s.inSession((*session).verify),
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

// send writes an answer as one line of JSON. A long job sends several.
func (r *request) send(answer any) error {
	if r.bad != nil {
		return r.bad
	}
	if r.sent.IsZero() {
		r.out.Header().Set("Content-Type", "application/json")
	}
	r.sent = time.Now()
	if err := json.NewEncoder(r.out).Encode(answer); err != nil {
		return err
	}
	return http.NewResponseController(r.out).Flush()
}

// due reports whether it is time for a long job to send what it has so far.
func (r *request) due() bool { return time.Since(r.sent) >= reportEvery }

func (r *request) fail(err error) {
	if r.bad != nil {
		err, r.bad = r.bad, nil
	}
	status := http.StatusBadRequest
	switch {
	case !r.sent.IsZero():
		_ = r.send(map[string]string{"failed": err.Error()}) // the browser has gone
		return
	case errors.Is(err, state.ErrDamaged):
		status = http.StatusUnprocessableEntity
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, replay.ErrOutside):
		status = http.StatusNotFound
	}
	http.Error(r.out, err.Error(), status)
}
