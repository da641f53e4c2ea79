"""What a picture shows, free of any renderer."""
