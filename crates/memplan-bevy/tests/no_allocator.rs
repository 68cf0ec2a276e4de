//! A game that forgot its global allocator.

#[test]
#[should_panic = "#[global_allocator]"]
fn the_plugin_says_what_is_missing() {
    bevy_app::App::new().add_plugins(memplan_bevy::MemplanPlugin::default());
}
