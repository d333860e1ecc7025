"""Connected components and distances in binary images of any rank."""
