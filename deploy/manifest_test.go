package deploy_test

import (
	"reflect"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/deploy"
)

type object = map[string]any

func TestScopesAreTheFewestNeeded(t *testing.T) {
	want := []string{"commands", "chat:write", "users:read", "usergroups:read", "channels:read", "groups:read"}
	if got := deploy.Scopes(); !slices.Equal(got, want) {
		t.Errorf("Scopes() = %v, want %v", got, want)
	}
}

func TestManifestsDifferOnlyInTransport(t *testing.T) {
	var socket, http object
	if err := yaml.Unmarshal(deploy.Manifest(config.SocketMode), &socket); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(deploy.Manifest(config.HTTPMode), &http); err != nil {
		t.Fatal(err)
	}
	settings := socket["settings"].(object)
	command := socket["features"].(object)["slash_commands"].([]any)[0].(object)
	if command["command"] != "/countersign" || command["should_escape"] != true || settings["socket_mode_enabled"] != true {
		t.Errorf("the Socket Mode manifest has command %v and settings %v", command, settings)
	}

	const url = "https://countersign.example.com/slack/events"
	command["url"] = url
	settings["interactivity"].(object)["request_url"] = url
	settings["interactivity"].(object)["message_menu_options_url"] = url
	settings["event_subscriptions"].(object)["request_url"] = url
	settings["socket_mode_enabled"] = false
	if !reflect.DeepEqual(http, socket) {
		t.Errorf("the HTTP manifest is\n%v\nwant\n%v", http, socket)
	}
}
