// Package deploy holds the files with which Countersign is installed.
package deploy

import (
	_ "embed" // for the manifests
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/directory"
)

var (
	//go:embed slack-manifest-socket.yaml
	socketManifest string
	//go:embed slack-manifest-http.yaml
	httpManifest string
)

// Manifest returns the Slack app manifest for a mode, in YAML. Any mode but
// HTTP gets the Socket Mode manifest, which exposes no address.
func Manifest(mode config.SlackMode) []byte {
	if mode == config.HTTPMode {
		return []byte(httpManifest)
	}
	return []byte(socketManifest)
}

// Scopes returns the bot scopes that both manifests ask for.
func Scopes() []string {
	var manifest struct {
		OAuth struct {
			Scopes struct{ Bot []string }
		} `yaml:"oauth_config"`
	}
	if err := yaml.Unmarshal([]byte(socketManifest), &manifest); err != nil {
		panic("deploy: the embedded manifest is not YAML: " + err.Error())
	}
	return manifest.OAuth.Scopes.Bot
}

// usesAddresses reports whether a server needs to see people's e-mail addresses.
func usesAddresses(cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Operations, config.Operation.TakesAddress)
}

// ScopesFor returns [Scopes], and with them the scope for addresses if the configuration uses any.
func ScopesFor(cfg *config.Config) []string {
	if usesAddresses(cfg) {
		return append(Scopes(), directory.AddressScope)
	}
	return Scopes()
}

// RequiredScopes returns those of [ScopesFor] without which a server cannot work.
func RequiredScopes(cfg *config.Config) []string {
	userGroups := false
	for _, group := range cfg.Groups {
		userGroups = userGroups || len(group.UserGroups) > 0
	}
	return slices.DeleteFunc(ScopesFor(cfg), func(scope string) bool {
		onlyForDoctor := scope == "channels:read" || scope == "groups:read"
		return onlyForDoctor || (scope == "usergroups:read" && !userGroups)
	})
}
