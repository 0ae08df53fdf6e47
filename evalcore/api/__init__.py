"""What the app serves over HTTP besides its pages."""
