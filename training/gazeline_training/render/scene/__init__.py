"""Where a person sits and looks, the light and the room, and the camera's sensor."""
