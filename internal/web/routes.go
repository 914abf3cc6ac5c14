package web

import (
	"net/http"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/web/api"
)

type route struct {
	method, path string
	handler      http.HandlerFunc
}

func (s *server) apiRoutes() []route {
	return []route{
		{http.MethodGet, api.OperationsPath, serve(s, (*call).operations)},
		{http.MethodPost, api.Path, serve(s, (*call).create)},
		{http.MethodGet, api.Path + "/{id}", serve(s, (*call).get)},
		{http.MethodPost, api.Path + "/{id}/cancel", serve(s, (*call).cancel)},
		{http.MethodPost, api.Path + "/{id}/claim", serve(s, (*call).claim)},
		{http.MethodPost, api.Path + "/{id}/result", serve(s, (*call).report)},
	}
}

// route registers each route, with a refusal in the API's JSON for any other method.
func (s *server) route(routes []route) {
	for _, r := range routes {
		s.mux.Handle(r.method+" "+r.path, r.handler)
		s.mux.HandleFunc(r.path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", r.method)
			s.writeRefusal(w, refuse(api.WrongMethod, "This route takes only "+r.method+"."))
		})
	}
}

func (s *server) routeAPI() {
	s.route(s.apiRoutes())
	s.mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		s.writeRefusal(w, refuse(gate.NotFound, "The API has no such route. It starts at "+api.Path+"."))
	})
}
